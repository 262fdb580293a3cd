/* Tables that read without a fault, and yet could well have been meant otherwise. The usual reading
 * stands, with a warning, unless something in the file speaks against it. */
#include "client/cli/formats/numerals.h"
#include "client/cli/formats/table_parts.h"

#define ROWS_DOUBTED 10000

#define MARK_HINT                                                                                  \
    "give the file as decimal-point:FILE for columns, or decimal-comma:FILE for decimals"

static bool next_numbers(Rows *rows)
{
    bool has_row;
    while ((has_row = rows_next(rows)) && rows->is_comment) {
    }
    return has_row;
}

/* As in 1,05 or -0,5: nobody writes whole numbers that way. */
static bool has_telling_zero(const Rows *rows)
{
    Text last = rows_cell(rows, rows->end - 1);
    return text_is(rows_cell(rows, rows->first), "-0") ||
           (last.size > 1 && last.data[0] == '0' && last.data[1] >= '0' && last.data[1] <= '9');
}

/* Lines such as "1,5" or "1 234" are also one number each. */
static bool check_joined_cells(Reading *reading, const TableLayout *layout, Rows *rows)
{
    Text example = {0};
    size_t line = 0;
    bool is_telling = false;
    for (size_t count = 0; count < ROWS_DOUBTED && next_numbers(rows); count++) {
        Text whole = text_trim(rows->text);
        if (rows->end - rows->first < 2 || !numeral_is_number(whole)) {
            return true;
        }
        if (line == 0 || (!is_telling && has_telling_zero(rows))) {
            example = (Text){whole.data, smaller(whole.size, 40)};
            line = rows->line;
            is_telling = has_telling_zero(rows);
        }
    }
    const char *hint =
        layout->delimiter == ',' ? MARK_HINT : "give the file as decimal-point:FILE for columns";
    if (is_telling || layout->lone_name_line) {
        return REFUSE(reading, "line %zu: '%.*s' is ambiguous: it is one number or %zu%s; %s", line,
                      TEXT_ARGS(example), layout->end - layout->first,
                      is_telling ? "" : ", under a single name", hint);
    }
    reading_warn(reading,
                 "lines such as '%.*s' are read as %zu columns, but could be one number each; %s",
                 TEXT_ARGS(example), layout->end - layout->first, hint);
    return true;
}

static bool read_whole_cell(const Rows *rows, size_t index, uint64_t *value)
{
    return text_to_uint(rows_cell(rows, index), value);
}

/* pandas calls its columns 0, 1, 2, and people call theirs 2023, 2024. */
static void check_numbered_header(Reading *reading, Rows *rows)
{
    uint64_t start = 0;
    uint64_t value = 0;
    bool counts = next_numbers(rows) && rows->end - rows->first >= 2 &&
                  read_whole_cell(rows, rows->first, &start);
    size_t line = rows->line;
    size_t columns = rows->end - rows->first;
    for (size_t index = 1; counts && index < columns; index++) {
        counts = read_whole_cell(rows, rows->first + index, &value) && value == start + index;
    }
    if (!counts || !next_numbers(rows)) {
        return;
    }
    bool has_whole = false;
    for (size_t index = rows->first; index < rows->end; index++) {
        has_whole |= read_whole_cell(rows, index, &value);
    }
    bool counts_on =
        read_whole_cell(rows, rows->first, &value) && value > start && value - start <= columns;
    bool are_years = start >= 1900 && start <= 2100;
    if (!has_whole || ((start == 0 || are_years) && !counts_on)) {
        reading_warn(reading,
                     "line %zu is read as numbers, but could be a header; give the file as "
                     "header:FILE or no-header:FILE",
                     line);
    }
}

bool table_check_doubts(Reading *reading, const TableLayout *layout)
{
    const TableHints *hints = &reading->hints;
    if (layout->has_header) {
        return true;
    }
    Rows rows = table_rows(layout);
    bool is_clear =
        hints->decimal_mark || layout->names.size > 0 || check_joined_cells(reading, layout, &rows);
    buffer_free(&rows.cells);
    rows = table_rows(layout);
    if (!hints->has_header && !hints->has_no_header && layout->names.size == 0) {
        check_numbered_header(reading, &rows);
    }
    buffer_free(&rows.cells);
    return is_clear;
}
