/* The memory of one checked dispatch: a copy of each buffer in the middle of many gigabytes of
 * addresses at which there is nothing, so that a wrong index cannot land in something else. */
#pragma once

#include "daemon/backends/signature.h"
#include "daemon/backends/work.h"
#include "daemon/msl/runtime/abi.h"

#define MAX_BINDINGS (MAX_PARAMETERS + MAX_LINKS)

/* Bindings that overlap share one copy, and so still see each other's writes. */
typedef struct Cell {
    Binding bytes;
    char *copy;
} Cell;

typedef struct Enclosure {
    AccessCheck check;               /* first, for its callback */
    AddressSpan slots[MAX_BINDINGS]; /* by binding; empty for one that is no region */
    AddressSpan allowed[MAX_BINDINGS];
    Cell cells[MAX_BINDINGS];
    size_t cell_count;
    char *reservation;
    size_t reservation_size;
} Enclosure;

/* Starts from a zeroed one, and leaves the copies for the caller to fill. With `is_shifted` no two
 * cells are as far apart as they are without. */
bool enclosure_open(Enclosure *enclosure, const Binding *bindings, size_t count, bool is_shifted,
                    Error *error);

/* Gives back the memory. The addresses can still be read. */
void enclosure_close(Enclosure *enclosure);
