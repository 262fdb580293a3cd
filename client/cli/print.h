/* Text for people. Whatever came from a file or another client is made printable first. */
#pragma once

#include "proto/decode.h"

#include <stdio.h>

/* As fprintf, but control characters other than newlines and tabs are escaped. */
void print_safely(FILE *stream, const char *format, ...) PRINTF_LIKE(2);

typedef struct ShortText {
    char text[48];
} ShortText;

ShortText duration_text(uint64_t nanoseconds);

/* A list of three extents as "1024" or "32x8". */
ShortText extents_text(const Object *extents);

/* Nested lists with aligned columns. On a terminal, long axes of a large array are abridged. */
void print_array(const TypedArray *array);

#define MAX_COLUMNS 12

/* Zero all but `alignments`: an 'l' or 'r' for each column. Cells are added row by row. */
typedef struct Table {
    const char *alignments;
    const char *indent; /* or NULL */
    Buffer cells;       /* each ends in a NUL */
    size_t cell_count;
    size_t widths[MAX_COLUMNS];
} Table;

void table_add(Table *table, const char *format, ...) PRINTF_LIKE(2);

/* Adds a cell for each of `words`, which are separated by spaces. */
void table_add_each(Table *table, const char *words);

/* A cell of the map's text or number under `key`; "-" if there is none. */
void table_add_field(Table *table, const Object *map, const char *key);

/* Prints it on standard output, and frees it. */
void table_print(Table *table);
