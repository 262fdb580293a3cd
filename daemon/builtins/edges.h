/* Reads a histogram's `bins` and `range`. These functions keep no state. */
#pragma once

#include "daemon/builtins/planner.h"

/* The Edge of kernels/bins.h. */
typedef struct Edge {
    uint64_t magnitude;
    int32_t exponent;
    uint32_t is_negative;
    uint64_t is_exact;
} Edge;

typedef struct Edges {
    uint32_t bin_count;
    bool has_range;
    Number ends[2]; /* if it has a range */
    Edge *listed;   /* bin_count + 1 of them, or NULL for even ones; the plan frees it */
} Edges;

/* Either value may be NULL. */
bool edges_read(Plan *plan, const Value *bins, const Value *range, Edges *edges, Error *error);

/* Not of a NaN. */
Edge edge_of(Number number);

double number_as_double(Number number);
