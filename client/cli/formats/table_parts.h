/* What is found out about a table before its numbers are read. */
#pragma once

#include "client/cli/formats/reading.h"
#include "client/cli/formats/rows.h"

/* Its holder frees `names`. */
typedef struct TableLayout {
    char delimiter;
    Text body;           /* from the first row of numbers on */
    size_t lines_before; /* that row */
    size_t first;        /* the columns before `first`, and from `end` on, are empty */
    size_t end;
    bool has_header;
    Buffer names;          /* of Text, one for each column, or none */
    size_t lone_name_line; /* of a single name just above several columns, or 0 */
    char decimal_mark;
    size_t mark_line; /* the one that showed which it is, or 0 */
} TableLayout;

char table_find_delimiter(Text text, const TableHints *hints);

/* Whether all the cells that are not empty are numbers, with either decimal mark. */
bool table_row_is_numbers(const Rows *rows);

/* Needs the delimiter. Sets all from `body` to `lone_name_line`. */
bool table_find_body(Reading *reading, Text text, TableLayout *layout);

/* Needs the body. */
bool table_find_decimal_mark(Reading *reading, TableLayout *layout);

/* Needs the body. Warns or fails where the numbers could well have been meant otherwise. */
bool table_check_doubts(Reading *reading, const TableLayout *layout);

/* Needs the body. Gives it as int32 if it is that plain, and else false and nothing. */
bool table_read_integers(const TableLayout *layout, Buffer *numbers);

static inline Rows table_rows(const TableLayout *layout)
{
    return (Rows){layout->body, layout->delimiter, layout->lines_before};
}
