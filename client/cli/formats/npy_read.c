/* The numbers of a .npy file. They go part by part to where the daemon will find them, so that
 * they are in memory once. */
#include "client/cli/formats/npy.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define PART_SIZE (4 * MIB)

/* Of a column-major file: this many columns are turned at a time, to write whole cache lines. */
#define COLUMNS_TURNED 64

typedef struct Copy {
    Reading *reading;
    Source *source;
    const NpyHeader *header;
    uint64_t start; /* of the numbers in the source */
    bool narrows;
    bool has_rounded;
    size_t target_item_size;
    char *target;
} Copy;

static bool refuse_size(const Copy *copy, uint64_t found)
{
    const NpyHeader *header = copy->header;
    uint64_t size = shape_count(&header->items) * header->item_size;
    return REFUSE(copy->reading,
                  "it is %s: %s of shape %s takes %" PRIu64 " bytes, and it has %s%" PRIu64,
                  size > found ? "cut short" : "longer than its header says",
                  form_column_count(&header->form) ? "a struct" : dtype_name(header->form.dtype),
                  shape_text(&header->items).text, size,
                  size < found && copy->source->size == SIZE_UNKNOWN ? "at least " : "", found);
}

static void reverse_each(char *first, uint64_t count, size_t step, size_t size)
{
    for (uint64_t index = 0; index < count; index++) {
        char *number = first + index * step;
        for (size_t low = 0, high = size - 1; low < high; low++, high--) {
            char kept = number[low];
            number[low] = number[high];
            number[high] = kept;
        }
    }
}

static void make_little_endian(const NpyHeader *header, char *items, uint64_t count)
{
    if (header->is_big_endian) {
        reverse_each(items, count, header->item_size, header->item_size);
    }
    for (size_t index = 0; index < form_column_count(&header->form); index++) {
        const Column *column = form_column(&header->form, index);
        if (column->is_big_endian) {
            reverse_each(items + column->offset, count, header->item_size,
                         dtype_size(column->dtype));
        }
    }
}

/* In place, towards the front. */
static bool narrow(Copy *copy, char *items, uint64_t count)
{
    bool has_rounded = false;
    for (uint64_t index = 0; index < count; index++) {
        double wide;
        memcpy(&wide, items + index * sizeof wide, sizeof wide);
        float single = (float)wide;
        if (isinf(single) && !isinf(wide)) {
            return REFUSE(copy->reading, "the float64 %g does not fit float32 without change",
                          wide);
        }
        has_rounded |= single < wide || single > wide;
        memcpy(items + index * sizeof single, &single, sizeof single);
    }
    copy->has_rounded |= has_rounded;
    return true;
}

static bool read_items(Copy *copy, char *items, uint64_t count)
{
    size_t size = count * copy->header->item_size;
    if (source_read(copy->source, items, size) != size) {
        return refuse_size(copy, copy->source->position - copy->start);
    }
    make_little_endian(copy->header, items, count);
    return !copy->narrows || narrow(copy, items, count);
}

static bool copy_rows(Copy *copy, char *part, uint64_t part_count)
{
    uint64_t total = shape_count(&copy->header->items);
    for (uint64_t done = 0; done < total; done += part_count) {
        uint64_t count = smaller(part_count, total - done);
        char *target = copy->target + done * copy->target_item_size;
        if (!read_items(copy, copy->narrows ? part : target, count)) {
            return false;
        }
        if (copy->narrows) {
            memcpy(target, part, count * copy->target_item_size);
        }
    }
    return true;
}

/* A column runs along the first axis. Gives the row-major place of its first item. */
static uint64_t place_of_column(const Shape *shape, uint64_t column)
{
    uint64_t place = 0;
    for (size_t axis = 1; axis < shape->rank; axis++) {
        place = place * shape->extents[axis] + column % shape->extents[axis];
        column /= shape->extents[axis];
    }
    return place;
}

/* A constant size lets the compiler do without a call. */
static inline void copy_item(char *target, const char *item, size_t size)
{
    if (size == sizeof(float)) {
        memcpy(target, item, sizeof(float));
    } else {
        memcpy(target, item, size);
    }
}

/* `part` has `rows` items of each of `count` columns from `first` on. */
static void turn_columns(const Copy *copy, const char *part, uint64_t first, uint64_t count,
                         uint64_t first_row, uint64_t rows)
{
    const Shape *shape = &copy->header->items;
    size_t size = copy->target_item_size;
    uint64_t row_size = shape_count(shape) / shape->extents[0] * size;
    for (uint64_t done = 0; done < count; done += COLUMNS_TURNED) {
        uint64_t offsets[COLUMNS_TURNED];
        uint64_t columns = smaller(count - done, COLUMNS_TURNED);
        for (uint64_t column = 0; column < columns; column++) {
            offsets[column] = place_of_column(shape, first + done + column) * size;
        }
        for (uint64_t row = 0; row < rows; row++) {
            char *target = copy->target + (first_row + row) * row_size;
            for (uint64_t column = 0; column < columns; column++) {
                copy_item(target + offsets[column], part + ((done + column) * rows + row) * size,
                          size);
            }
        }
    }
}

/* A part is whole columns, or else a piece of one. */
static bool copy_columns(Copy *copy, char *part, uint64_t part_count)
{
    uint64_t height = copy->header->items.extents[0];
    uint64_t total = shape_count(&copy->header->items);
    for (uint64_t done = 0; done < total;) {
        uint64_t rows = smaller(height - done % height, part_count);
        uint64_t columns = rows < height ? 1 : smaller(part_count, total - done) / height;
        if (!read_items(copy, part, columns * rows)) {
            return false;
        }
        turn_columns(copy, part, done / height, columns, done % height, rows);
        done += columns * rows;
    }
    return true;
}

static bool copy_numbers(Copy *copy)
{
    const NpyHeader *header = copy->header;
    uint64_t part_count =
        smaller(larger(PART_SIZE / header->item_size, 1), shape_count(&header->items));
    bool turns = header->is_column_major && header->items.rank > 1;
    char *part = malloc(turns || copy->narrows ? part_count * header->item_size + 1 : 1);
    bool is_copied = (part || FAIL(copy->reading->error, ERROR_OUT_OF_MEMORY, "out of memory")) &&
                     (turns ? copy_columns : copy_rows)(copy, part, part_count);
    free(part);
    char more;
    return is_copied &&
           ((source_read(copy->source, &more, 1) == 0 && !copy->reading->error->code) ||
            refuse_size(copy, copy->source->position - copy->start));
}

static bool read_numbers(Reading *reading, Source *source, const NpyHeader *header)
{
    ArrayForm form = header->form;
    Copy copy = {reading, source, header, source->position, .target_item_size = header->item_size};
    if (source->size != SIZE_UNKNOWN && source->size - copy.start != form_size(&form)) {
        return refuse_size(&copy, source->size - copy.start);
    }
    /* The daemon would hold both the wide numbers and the narrow ones. */
    copy.narrows =
        reading->takes_floats && form.dtype == DTYPE_FLOAT64 && form_size(&form) > LARGEST_INLINE;
    if (copy.narrows) {
        form.dtype = DTYPE_FLOAT32;
        copy.target_item_size = sizeof(float);
    }
    copy.target = reading_make_room(reading, &form);
    bool is_read = copy.target && copy_numbers(&copy);
    if (copy.has_rounded) {
        reading_warn(reading, "it was rounded from float64 to float32");
    }
    return is_read;
}

bool npy_read(Reading *reading, Source *source)
{
    NpyHeader header = {0};
    bool is_read =
        npy_read_header(reading, source, &header) && read_numbers(reading, source, &header);
    form_free(&header.form);
    return is_read;
}
