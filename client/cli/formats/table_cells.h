/* A table's numbers, before their type is known. */
#pragma once

#include "client/cli/formats/table_parts.h"

/* What some numbers need of their type. */
typedef enum Need {
    NEED_INTEGER = 1 << 0,
    NEED_SIGN = 1 << 1,
    NEED_64_BITS = 1 << 2,
    NEED_ALL_BITS = 1 << 3,  /* above INT64_MAX */
    NEED_EXACTNESS = 1 << 4, /* a whole number that float64 would change */
    NEED_FLOAT = 1 << 5
} Need;

/* Zero all from `first_line` on. Its holder frees it. */
typedef struct Cells {
    Reading *reading;
    const TableLayout *layout;
    size_t width;
    size_t first_line;
    Buffer integers; /* all of them as int32, or else: */
    Buffer values;   /* eight bytes for each cell, as in Number */
    Buffer classes;  /* a DtypeClass in one byte for each */
    unsigned *needs; /* of each column */
    Error inexact;   /* about the first cell that needs exactness or all bits */
} Cells;

/* Reads the whole body, or names the first cell that is at fault. */
bool cells_read(Cells *cells);
void cells_free(Cells *cells);
