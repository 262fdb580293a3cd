/* Which delimiter and which decimal mark a table has. The numbers decide, since a title or a header
 * may hold any character. */
#include "client/cli/formats/numerals.h"
#include "client/cli/formats/table_parts.h"

#define ROWS_SAMPLED 256

bool table_row_is_numbers(const Rows *rows)
{
    for (size_t index = rows->first; index < rows->end; index++) {
        Text cell = rows_cell(rows, index);
        if (cell.size > 0 && !numeral_is_number(cell)) {
            return false;
        }
    }
    return true;
}

/* "1,5 200,5" is not three numbers, and with decimal commas nor is "1,5". */
static bool commas_may_delimit(const Rows *rows, const TableHints *hints)
{
    if (memchr(rows->text.data, '"', rows->text.size)) {
        return true;
    }
    for (size_t index = rows->first; index < rows->end; index++) {
        Text cell = rows_cell(rows, index);
        if (memchr(cell.data, ' ', cell.size) && numeral_is_number(cell)) {
            return false;
        }
    }
    return hints->decimal_mark != ',';
}

/* SIZE_MAX if it makes a row of several numbers and nothing else. Otherwise how many numbers it
 * sets free, which serves to name the right cell in an error. */
static size_t rate_delimiter(Text text, char delimiter, const TableHints *hints)
{
    Rows rows = rows_of(text, delimiter);
    size_t rating = 0;
    for (size_t sampled = 0; sampled < ROWS_SAMPLED && rating < SIZE_MAX && rows_next(&rows);) {
        sampled += !rows.is_comment;
        if (rows.is_comment || rows.count < 2 ||
            (delimiter == ',' && !commas_may_delimit(&rows, hints))) {
            continue;
        }
        for (size_t index = rows.first; index < rows.end; index++) {
            rating += numeral_is_number(rows_cell(&rows, index));
        }
        rating = rows.end - rows.first >= 2 && table_row_is_numbers(&rows) ? SIZE_MAX : rating;
    }
    buffer_free(&rows.cells);
    return rating;
}

char table_find_delimiter(Text text, const TableHints *hints)
{
    char best = hints->decimal_mark == ',' ? ';' : ',';
    size_t best_rating = 0;
    /* A number can have the last two inside it, so they come last. */
    for (const char *delimiter = ";\t|, "; *delimiter && best_rating < SIZE_MAX; delimiter++) {
        size_t rating = rate_delimiter(text, *delimiter, hints);
        if (rating > best_rating) {
            best = *delimiter;
            best_rating = rating;
        }
    }
    return best;
}

static bool has(Text text, char character)
{
    return memchr(text.data, character, text.size) != NULL;
}

/* 1.234 is what any program writes with three decimals, and 1,234 what a spreadsheet does where it
 * uses semicolons. Elsewhere they may as well be thousands. */
static bool is_customary(Text cell, char delimiter)
{
    return has(cell, ',') == (delimiter == ';');
}

/* Finds the first number that only one mark can explain. Until then the error is about the first
 * that both can, unless custom settles it. */
static void scan_for_mark(Rows *rows, TableLayout *layout, Error *doubt)
{
    while (rows_next(rows)) {
        for (size_t index = rows->first; !rows->is_comment && index < rows->end; index++) {
            Text cell = rows_cell(rows, index);
            Number number;
            if (!has(cell, '.') && !has(cell, ',')) {
                continue;
            }
            bool fits_point = numeral_read(cell, '.', &number);
            if (fits_point != numeral_read(cell, ',', &number)) {
                layout->decimal_mark = fits_point ? '.' : ',';
                layout->mark_line = rows->line;
                error_clear(doubt);
                return;
            }
            if (fits_point && !doubt->code && !is_customary(cell, layout->delimiter)) {
                rows_refuse_cell(rows, index,
                                 "is ambiguous: it has either decimals or a thousands separator; "
                                 "give the file as decimal-point:FILE or decimal-comma:FILE",
                                 doubt);
            }
        }
    }
}

bool table_find_decimal_mark(Reading *reading, TableLayout *layout)
{
    char delimiter = layout->delimiter;
    bool may_have_commas = has(layout->body, ',') && (delimiter != ',' || has(layout->body, '"'));
    bool needs_a_look = may_have_commas || (delimiter == ';' && has(layout->body, '.'));
    layout->decimal_mark = reading->hints.decimal_mark;
    if (layout->decimal_mark) {
        return true;
    }
    layout->decimal_mark = delimiter == ';' ? ',' : '.';
    if (needs_a_look) {
        Rows rows = table_rows(layout);
        scan_for_mark(&rows, layout, reading->error);
        buffer_free(&rows.cells);
    }
    return !reading->error->code;
}
