/* A table as an array, of the type that holds all its numbers. */
#include "client/cli/formats/table.h"
#include "client/cli/formats/table_cells.h"

/* DTYPE_RAW if there is none. Whole numbers have the types that the daemon gives untyped ones. */
static Dtype dtype_for(unsigned needs)
{
    if ((needs & NEED_FLOAT) || ((needs & NEED_SIGN) && (needs & NEED_ALL_BITS))) {
        return needs & NEED_EXACTNESS ? DTYPE_RAW : DTYPE_FLOAT64;
    }
    if (needs & NEED_64_BITS) {
        return needs & NEED_ALL_BITS ? DTYPE_UINT64 : DTYPE_INT64;
    }
    return needs & NEED_INTEGER ? DTYPE_INT32 : DTYPE_BOOL;
}

/* Where no one type holds the table, columns with names can still have one each, for a struct. */
static bool describe_table(const Cells *cells, ArrayForm *form)
{
    const Text *names = (const Text *)cells->layout->names.data;
    bool has_names = cells->layout->names.size == cells->width * sizeof(Text) &&
                     cells->width <= MAX_NAMED_COLUMNS;
    unsigned needs = 0;
    for (size_t column = 0; column < cells->width; column++) {
        needs |= cells->needs[column];
    }
    form->dtype = dtype_for(needs);
    bool is_held = form->dtype != DTYPE_RAW || has_names;
    size_t row_size = 0;
    for (size_t column = 0; has_names && column < cells->width; column++) {
        Dtype dtype = form->dtype != DTYPE_RAW ? form->dtype : dtype_for(cells->needs[column]);
        form_add_column(form, names[column], (Column){dtype, row_size});
        row_size += dtype_size(dtype);
        is_held &= dtype != DTYPE_RAW;
    }
    uint64_t count = cells->classes.size + cells->integers.size / sizeof(int32_t);
    uint64_t rows = count / larger(cells->width, 1);
    if (form->dtype == DTYPE_RAW) {
        form->shape = (Shape){2, {rows, row_size}};
    } else if (rows == 1 || cells->width == 1) {
        form->shape = (Shape){1, {count}};
    } else {
        form->shape = (Shape){2, {rows, cells->width}};
    }
    if (!is_held) {
        error_copy(cells->reading->error, &cells->inexact);
    }
    return is_held;
}

/* Returns the end of what it wrote. */
static char *store_run(const Cells *cells, size_t first, size_t count, Dtype dtype, char *target)
{
    const char *classes = cells->classes.data;
    const uint64_t *values = (const uint64_t *)cells->values.data;
    size_t size = dtype_size(dtype);
    for (size_t index = first; index < first + count; index++, target += size) {
        Number number = {(DtypeClass)classes[index], .natural = values[index]};
        if (dtype == DTYPE_FLOAT64 && number.class != CLASS_FLOAT) {
            number.real = number.class == CLASS_SIGNED ? -(double)(0 - number.natural)
                                                       : (double)number.natural;
        }
        if (size == sizeof(uint64_t)) {
            memcpy(target, &number.natural, sizeof(uint64_t));
        } else if (size == sizeof(int32_t)) {
            memcpy(target, &number.natural, sizeof(int32_t));
        } else {
            *target = (char)number.natural;
        }
    }
    return target;
}

static bool store_cells(const Cells *cells)
{
    ArrayForm form = {.origin = "text"};
    char *target = describe_table(cells, &form) ? reading_make_room(cells->reading, &form) : NULL;
    bool is_stored = target != NULL;
    if (is_stored && cells->integers.size > 0) {
        memcpy(target, cells->integers.data, cells->integers.size);
    } else if (is_stored && form.dtype != DTYPE_RAW) {
        store_run(cells, 0, cells->classes.size, form.dtype, target);
    }
    for (size_t index = 0; is_stored && form.dtype == DTYPE_RAW && index < cells->classes.size;
         index++) {
        target =
            store_run(cells, index, 1, form_column(&form, index % cells->width)->dtype, target);
    }
    form_free(&form);
    return is_stored;
}

static bool read_body(Reading *reading, const TableLayout *layout)
{
    Cells cells = {reading, layout, layout->end - layout->first};
    bool is_read = cells_read(&cells) && table_check_doubts(reading, layout) && store_cells(&cells);
    cells_free(&cells);
    return is_read;
}

bool table_read(Reading *reading, Text text)
{
    TableLayout layout = {table_find_delimiter(text, &reading->hints)};
    bool is_read = table_find_body(reading, text, &layout) &&
                   table_find_decimal_mark(reading, &layout) && read_body(reading, &layout);
    buffer_free(&layout.names);
    return is_read;
}
