#include "client/cli/formats/table_cells.h"

#include "client/cli/formats/numerals.h"

#include <stdio.h>
#include <stdlib.h>

static inline unsigned needs_of(Number number)
{
    if (number.class == CLASS_FLOAT || number.class == CLASS_BOOL) {
        return number.class == CLASS_FLOAT ? NEED_FLOAT : 0;
    }
    bool is_negative = number.class == CLASS_SIGNED && number.integer < 0;
    uint64_t size = is_negative ? 0 - number.natural : number.natural;
    unsigned needs = NEED_INTEGER | (is_negative ? NEED_SIGN : 0);
    if (size > (uint64_t)INT32_MAX + is_negative) {
        needs |= NEED_64_BITS | (size >> __builtin_ctzll(size) >> 53 ? NEED_EXACTNESS : 0) |
                 (!is_negative && size > INT64_MAX ? NEED_ALL_BITS : 0);
    }
    return needs;
}

static bool refuse_cell(const Cells *cells, const Rows *rows, size_t index)
{
    const TableLayout *layout = cells->layout;
    const char *mark = layout->decimal_mark == '.' ? "point" : "comma";
    bool has_other_mark = numeral_is_number(rows_cell(rows, index));
    char complaint[128] = "is not a number";
    if (has_other_mark && layout->mark_line) {
        snprintf(complaint, sizeof complaint,
                 "is not a number with a decimal %s, which line %zu has", mark, layout->mark_line);
    } else if (has_other_mark) {
        snprintf(complaint, sizeof complaint, "is not a number with a decimal %s", mark);
    }
    return rows_refuse_cell(rows, index, complaint, cells->reading->error);
}

static bool refuse_width(const Cells *cells, const Rows *rows)
{
    const TableLayout *layout = cells->layout;
    size_t found = rows->end < layout->end ? rows->count : rows->end;
    bool may_be_decimals =
        layout->delimiter == ',' && larger(found, layout->end) == 2 && !layout->mark_line;
    return REFUSE(
        cells->reading, "line %zu, column %zu: the row has %zu cell%s, but line %zu has %zu%s",
        rows->line, (size_t)smaller(found, layout->end) + 1, found, found == 1 ? "" : "s",
        cells->first_line, layout->end,
        may_be_decimals ? "; for decimal commas, give the file as decimal-comma:FILE" : "");
}

/* A cell outside the table shows that the first row lacks one, if that had an empty one there. */
static bool refuse_extra_cell(const Cells *cells, const Rows *rows)
{
    const TableLayout *layout = cells->layout;
    size_t index = rows->first < layout->first ? rows->first : rows->end - 1;
    Rows first = table_rows(layout);
    rows_next(&first);
    bool is_missing = index < first.count && rows->delimiter != ' ' && !layout->has_header;
    if (is_missing) {
        rows_refuse_cell(&first, index, "", cells->reading->error);
    } else if (index < layout->first) {
        rows_refuse_cell(rows, index, "is outside the table's columns", cells->reading->error);
    }
    buffer_free(&first.cells);
    return refuse_width(cells, rows);
}

/* For a row after those that are complete. */
static inline bool make_room(Cells *cells)
{
    size_t count = cells->classes.size + cells->width;
    return (count < cells->classes.capacity && count * sizeof(uint64_t) < cells->values.capacity) ||
           (buffer_reserve(&cells->values, cells->width * sizeof(uint64_t)) &&
            buffer_reserve(&cells->classes, cells->width)) ||
           FAIL(cells->reading->error, ERROR_OUT_OF_MEMORY, "out of memory");
}

/* Returns what the number needs. */
static inline unsigned set_cell(Cells *cells, size_t column, Number number)
{
    unsigned needs = needs_of(number);
    memcpy(cells->values.data + cells->values.size + column * sizeof(uint64_t), &number.natural,
           sizeof(uint64_t));
    cells->classes.data[cells->classes.size + column] = (char)number.class;
    cells->needs[column] |= needs;
    return needs;
}

static inline void complete_row(Cells *cells)
{
    cells->values.size += cells->width * sizeof(uint64_t);
    cells->classes.size += cells->width;
}

static bool add_row(Cells *cells, const Rows *rows)
{
    const TableLayout *layout = cells->layout;
    if (rows->first < layout->first || rows->end > layout->end) {
        return refuse_extra_cell(cells, rows);
    }
    for (size_t column = 0; column < cells->width; column++) {
        size_t index = layout->first + column;
        Number number;
        if (!numeral_read(rows_cell(rows, index), layout->decimal_mark, &number)) {
            return index < rows->count ? refuse_cell(cells, rows, index)
                                       : refuse_width(cells, rows);
        }
        if ((set_cell(cells, column, number) & NEED_EXACTNESS) && !cells->inexact.code) {
            rows_refuse_cell(rows, index,
                             "would be changed, since the table's other numbers make it one of "
                             "floats",
                             &cells->inexact);
        }
    }
    complete_row(cells);
    return true;
}

/* Most rows are plain numbers with just the delimiter between them, and need no splitting first.
 * Returns the start of the next line, or NULL for any other row. A cell counts only once its end is
 * seen, so what this has noted of such a row is true of it. */
static inline const char *add_plain_row(Cells *cells, const char *next, const char *end)
{
    const TableLayout *layout = cells->layout;
    for (size_t column = 0; column < cells->width; column++) {
        Number number;
        while (next < end && *next == ' ') {
            next++;
        }
        next = numeral_read_plain(next, end, layout->decimal_mark, &number);
        if (!next || next == end ||
            (column + 1 < cells->width ? *next != layout->delimiter
                                       : *next != '\n' && *next != '\r') ||
            ((set_cell(cells, column, number) & NEED_EXACTNESS) && !cells->inexact.code)) {
            return NULL;
        }
        next++;
    }
    complete_row(cells);
    return next + (next[-1] == '\r' && next < end && *next == '\n');
}

static bool add_plain_rows(Cells *cells, Rows *rows)
{
    const TableLayout *layout = cells->layout;
    const char *start = rows->rest.data;
    const char *end = start + rows->rest.size;
    bool may_be_plain = layout->first == 0 && layout->decimal_mark != layout->delimiter;
    for (const char *next;
         make_room(cells) && may_be_plain && (next = add_plain_row(cells, start, end));) {
        start = next;
        rows->lines_taken++;
    }
    rows->rest = (Text){start, (size_t)(end - start)};
    return !cells->reading->error->code;
}

bool cells_read(Cells *cells)
{
    cells->needs = calloc(cells->width, sizeof *cells->needs);
    if (!cells->needs) {
        return FAIL(cells->reading->error, ERROR_OUT_OF_MEMORY, "out of memory");
    }
    if (table_read_integers(cells->layout, &cells->integers)) {
        cells->needs[0] = NEED_INTEGER;
        return true;
    }
    Rows rows = table_rows(cells->layout);
    bool sound = make_room(cells);
    while (sound && rows_next(&rows)) {
        cells->first_line = cells->first_line ? cells->first_line : rows.line;
        sound = (rows.is_comment || add_row(cells, &rows)) && add_plain_rows(cells, &rows);
    }
    sound = sound && (!rows.cells.failed ||
                      FAIL(cells->reading->error, ERROR_OUT_OF_MEMORY, "out of memory"));
    buffer_free(&rows.cells);
    return sound;
}

void cells_free(Cells *cells)
{
    free(cells->needs);
    buffer_free(&cells->integers);
    buffer_free(&cells->values);
    buffer_free(&cells->classes);
    error_clear(&cells->inexact);
}
