/* Splits a table's text into rows and cells, which point into it. */
#pragma once

#include "proto/error.h"
#include "proto/text.h"

/* Start one with rows_of. Its holder frees `cells`. */
typedef struct Rows {
    Text rest;
    char delimiter; /* a space stands for any run of spaces and tabs */
    size_t lines_taken;

    /* The row that was taken last: */
    Text text;
    size_t line;
    Buffer cells; /* of Text, without quotes and the spaces around them */
    size_t count;
    size_t first; /* the cells before `first`, and from `end` on, are empty */
    size_t end;
    bool is_comment; /* its cells are what follows the # */
    bool follows_blank;
} Rows;

static inline Rows rows_of(Text text, char delimiter)
{
    return (Rows){text, delimiter};
}

/* Passes over rows that have nothing in them. False at the end, or if `cells` has failed. */
bool rows_next(Rows *rows);

/* Empty beyond the last. */
static inline Text rows_cell(const Rows *rows, size_t index)
{
    return index < rows->count ? ((const Text *)rows->cells.data)[index] : (Text){"", 0};
}

/* Says "line 3, column 2: 'word' " and then `complaint`. */
bool rows_refuse_cell(const Rows *rows, size_t index, const char *complaint, Error *error);
