#include "client/cli/print.h"

#include <inttypes.h>
#include <unistd.h>

/* As in NumPy. */
#define MOST_UNABRIDGED 1000
#define EDGE_ITEMS 3

#define LINE_WIDTH 100

void print_safely(FILE *stream, const char *format, ...)
{
    Buffer text = {0};
    Buffer printable = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    text_append_printable(&printable, text_of_buffer(&text), true);
    fputs(buffer_text(&printable), stream);
    buffer_free(&text);
    buffer_free(&printable);
}

ShortText duration_text(uint64_t nanoseconds)
{
    static const struct {
        const char *name;
        double size;
    } units[] = {{"h", 3600e9}, {"min", 60e9}, {"s", 1e9}, {"ms", 1e6}, {"us", 1e3}};

    size_t unit = 0;
    while (unit + 1 < COUNT_OF(units) && (double)nanoseconds < units[unit].size) {
        unit++;
    }
    double amount = (double)nanoseconds / units[unit].size;
    ShortText result = {"-"};
    if (nanoseconds > 0) {
        snprintf(result.text, sizeof result.text, "%.*f %s", amount < 9.95, amount,
                 units[unit].name);
    }
    return result;
}

ShortText extents_text(const Object *extents)
{
    ShortText result = {0};
    size_t rank = 3;
    while (rank > 1 && object_uint(object_at(extents, rank - 1)) <= 1) {
        rank--;
    }
    for (size_t axis = 0, used = 0; axis < rank; axis++) {
        used +=
            (size_t)snprintf(result.text + used, sizeof result.text - used, "%s%" PRIu32,
                             axis > 0 ? "x" : "", (uint32_t)object_uint(object_at(extents, axis)));
    }
    return result;
}

typedef struct ArrayPrinter {
    const TypedArray *array;
    bool is_abridged;
    bool is_measuring; /* the first pass only finds the width */
    int width;
} ArrayPrinter;

static void put(const ArrayPrinter *printer, const char *text)
{
    if (!printer->is_measuring) {
        fputs(text, stdout);
    }
}

static void separate(const ArrayPrinter *printer, size_t axis, uint64_t shown)
{
    size_t rank = printer->array->shape.rank;
    bool stays_on_line = axis + 1 == rank &&
                         shown % larger((LINE_WIDTH - rank) / ((size_t)printer->width + 2), 1) != 0;
    if (printer->is_measuring || shown == 0) {
        return;
    }
    if (stays_on_line) {
        fputs(", ", stdout);
    } else {
        printf(",\n%s%*s", axis + 2 < rank ? "\n" : "", (int)axis + 1, "");
    }
}

static void print_axes(ArrayPrinter *printer, size_t axis, uint64_t position)
{
    const TypedArray *array = printer->array;
    if (axis == array->shape.rank) {
        NumberText number = number_text(
            number_load(array->dtype, array->bytes.data + position * dtype_size(array->dtype)),
            array->dtype);
        printer->width = (int)larger((size_t)printer->width, strlen(number.text));
        if (!printer->is_measuring) {
            printf("%*s", printer->width, number.text);
        }
        return;
    }
    uint64_t extent = array->shape.extents[axis];
    put(printer, "[");
    for (uint64_t index = 0, shown = 0; index < extent; index++, shown++) {
        separate(printer, axis, shown);
        if (printer->is_abridged && index == EDGE_ITEMS && extent > (uint64_t)2 * EDGE_ITEMS) {
            put(printer, "...");
            index = extent - EDGE_ITEMS - 1;
        } else {
            print_axes(printer, axis + 1, position * extent + index);
        }
    }
    put(printer, "]");
}

void print_array(const TypedArray *array)
{
    ArrayPrinter printer = {
        array, isatty(STDOUT_FILENO) && shape_count(&array->shape) > MOST_UNABRIDGED, true, 0};
    print_axes(&printer, 0, 0);
    printer.is_measuring = false;
    print_axes(&printer, 0, 0);
    fputc('\n', stdout);
}
