/* What stands above a table's numbers: titles, comments and a header. The danger is to take a
 * spoilt first row for one of those, and so to drop it. */
#include "client/cli/formats/numerals.h"
#include "client/cli/formats/table_parts.h"

#include <ctype.h>

#define HEADER_HINT "is not a number; if that line is the header, give the file as header:FILE"

/* The rows above the first one of numbers, which is `numbers`. */
typedef struct Preamble {
    Reading *reading;
    TableLayout *layout;
    Rows rows;
    const Rows *numbers;
    size_t forced_line; /* the one that the user says is the header, or 0 */
    size_t header_line;
    bool header_is_one_word;
    size_t empty_line;    /* the last that was only a pair of quotes, or 0 */
    size_t doubtful_line; /* one that is passed over although it might be data */
    Error spoilt;         /* about one that is data, unless a header follows */
} Preamble;

/* Such a row is a blank one under a title, or a missing number under a header. */
static bool is_empty(const Rows *rows)
{
    return rows_cell(rows, rows->first).size == 0;
}

/* Names have at least one real word among them, and no number. */
static bool holds_names(const Rows *rows)
{
    bool has_word = false;
    for (size_t index = rows->first; index < rows->end; index++) {
        Text cell = rows_cell(rows, index);
        if (numeral_is_number(cell) || numeral_is_placeholder(cell)) {
            return false;
        }
        has_word |= cell.size > 0 && !numeral_starts_like_one(cell);
    }
    return has_word;
}

static bool refuse_first_word(const Rows *rows, const char *complaint, Error *error)
{
    size_t index = rows->first;
    while (index + 1 < rows->end && numeral_is_number(rows_cell(rows, index))) {
        index++;
    }
    return rows_refuse_cell(rows, index, complaint, error);
}

/* A spreadsheet pads a title with empty cells, so a lone cell is no header of several columns. */
static bool spans_table(const Preamble *preamble)
{
    const Rows *rows = &preamble->rows;
    const Rows *numbers = preamble->numbers;
    return (rows->first == numbers->first && rows->end == numbers->end) ||
           (rows->count == numbers->count && rows->end - rows->first >= 2 &&
            rows->delimiter != ' ');
}

static void take_names(Preamble *preamble)
{
    const Rows *rows = &preamble->rows;
    TableLayout *layout = preamble->layout;
    layout->first = smaller(preamble->numbers->first, rows->first);
    layout->end = larger(preamble->numbers->end, rows->end);
    buffer_truncate(&layout->names, 0);
    for (size_t index = layout->first; index < layout->end; index++) {
        Text name = rows_cell(rows, index);
        buffer_append(&layout->names, &name, sizeof name);
    }
}

static bool is_one_word(const Rows *rows)
{
    return rows->end - rows->first == 1 && text_find(rows_cell(rows, rows->first), " ") == SIZE_MAX;
}

/* Above a single column a title looks like a header, and a header like a spoilt number. */
static bool take_header(Preamble *preamble)
{
    const Rows *rows = &preamble->rows;
    bool is_apart = rows->end - rows->first == 1 &&
                    (rows->follows_blank || preamble->empty_line + 1 == rows->line);
    if (preamble->header_is_one_word && !is_apart) {
        return rows_refuse_cell(rows, rows->first,
                                "is not a number; if it is the header, put a blank line above it",
                                preamble->reading->error);
    }
    bool has_rival = preamble->header_line || preamble->spoilt.code;
    preamble->doubtful_line = has_rival && !is_apart ? rows->line : 0;
    error_clear(&preamble->spoilt);
    preamble->header_line = rows->line;
    preamble->header_is_one_word = is_one_word(rows);
    preamble->layout->has_header = true;
    take_names(preamble);
    return true;
}

/* For a line of words just above the numbers, which does not have their columns. */
static bool check_misfit(Preamble *preamble)
{
    const Rows *rows = &preamble->rows;
    size_t names = rows->end - rows->first;
    size_t columns = preamble->numbers->end - preamble->numbers->first;
    Text name = rows_cell(rows, rows->first);
    if (names == 1 && (is_one_word(rows) || text_find(name, "(") != SIZE_MAX ||
                       text_find(name, "[") != SIZE_MAX)) {
        preamble->layout->lone_name_line = rows->line;
    }
    bool is_prose = rows->delimiter == ' ' || text_find(rows->text, ", ") != SIZE_MAX;
    if (names > 1 && is_prose && rows->delimiter != ' ') {
        preamble->doubtful_line = rows->line;
    }
    return names == 1 || is_prose ||
           REFUSE(preamble->reading,
                  "line %zu has %zu names, but line %zu has %zu number%s; if it is a title, put a "
                  "blank line under it",
                  rows->line, names, preamble->numbers->line, columns, columns == 1 ? "" : "s");
}

static bool is_just_above_numbers(const Preamble *preamble)
{
    return preamble->rows.lines_taken + 1 == preamble->numbers->line;
}

static bool lacks_first_name(const Preamble *preamble)
{
    const Rows *rows = &preamble->rows;
    const Rows *numbers = preamble->numbers;
    return rows->first == numbers->first + 1 && rows->end == numbers->end &&
           is_just_above_numbers(preamble) && !preamble->header_line;
}

/* It has no letter, or its first of several cells is a number. */
static bool resembles_data(const Rows *rows)
{
    bool has_letter = false;
    for (size_t index = 0; index < rows->text.size; index++) {
        has_letter |=
            isalpha((unsigned char)rows->text.data[index]) || rows->text.data[index] & 0x80;
    }
    return (!has_letter && !is_empty(rows)) ||
           (rows->delimiter != ' ' && rows->end - rows->first >= 2 &&
            numeral_is_number(rows_cell(rows, rows->first)));
}

static bool judge_row(Preamble *preamble)
{
    const Rows *rows = &preamble->rows;
    if (lacks_first_name(preamble) && rows->line != preamble->forced_line) {
        return REFUSE(preamble->reading,
                      "line %zu, column %zu has no name, so that column may only number the rows; "
                      "save the table without its index, or give it as header:FILE to keep that",
                      rows->line, rows->first);
    }
    if (rows->line == preamble->forced_line || holds_names(rows)) {
        if (spans_table(preamble)) {
            return take_header(preamble);
        }
        if (!preamble->header_line) {
            return rows->line == preamble->forced_line || !is_just_above_numbers(preamble) ||
                   check_misfit(preamble);
        }
    }
    if (!preamble->spoilt.code &&
        (spans_table(preamble) || resembles_data(rows) || preamble->header_line)) {
        refuse_first_word(rows, preamble->header_line ? "is not a number" : HEADER_HINT,
                          &preamble->spoilt);
    }
    preamble->empty_line = is_empty(rows) ? rows->line : preamble->empty_line;
    preamble->doubtful_line = rows->line;
    return true;
}

static bool judge_rows(Preamble *preamble)
{
    Rows *rows = &preamble->rows;
    const Rows *numbers = preamble->numbers;
    while (rows_next(rows) && rows->line < numbers->line) {
        /* numpy.savetxt writes its header as a comment. */
        if (rows->is_comment && !preamble->header_line && rows->first == numbers->first &&
            rows->end == numbers->end && holds_names(rows)) {
            take_names(preamble);
        }
        if (!rows->is_comment && !judge_row(preamble)) {
            return false;
        }
    }
    if (preamble->spoilt.code) {
        error_copy(preamble->reading->error, &preamble->spoilt);
        return false;
    }
    if (preamble->doubtful_line) {
        reading_warn(preamble->reading,
                     "line %zu is taken for a title or a header, and the numbers start on line %zu",
                     preamble->doubtful_line, numbers->line);
    }
    return true;
}

/* Every row has a word, as where one column holds labels. The last row has the table's columns. */
static bool refuse_wordy_table(Reading *reading, Text text, char delimiter, size_t columns)
{
    Rows rows = rows_of(text, delimiter);
    while (!reading->error->code && rows_next(&rows)) {
        if (!rows.is_comment && rows.count == columns && !holds_names(&rows) &&
            !table_row_is_numbers(&rows)) {
            refuse_first_word(&rows, "is not a number", reading->error);
        }
    }
    buffer_free(&rows.cells);
    return REFUSE(reading, "it has no row of numbers");
}

/* Leaves `rows` at the first row of numbers, and `layout` ready to start there again. */
static bool find_numbers(Preamble *preamble, Rows *rows)
{
    const TableHints *hints = &preamble->reading->hints;
    TableLayout *layout = preamble->layout;
    Text text = rows->rest;
    size_t columns = 0;
    for (layout->body = text; rows_next(rows); layout->body = rows->rest) {
        if (!rows->is_comment && hints->has_header && !preamble->forced_line) {
            preamble->forced_line = rows->line;
        } else if (!rows->is_comment &&
                   (hints->has_no_header || (table_row_is_numbers(rows) && !is_empty(rows)))) {
            layout->first = rows->first;
            layout->end = rows->end;
            return true;
        }
        columns = rows->is_comment ? columns : rows->count;
        layout->lines_before = rows->lines_taken;
    }
    return refuse_wordy_table(preamble->reading, text, layout->delimiter, columns);
}

bool table_find_body(Reading *reading, Text text, TableLayout *layout)
{
    Rows numbers = rows_of(text, layout->delimiter);
    Preamble preamble = {reading, layout, numbers, &numbers};
    bool is_found = find_numbers(&preamble, &numbers) && judge_rows(&preamble);
    buffer_free(&numbers.cells);
    buffer_free(&preamble.rows.cells);
    error_clear(&preamble.spoilt);
    return is_found;
}
