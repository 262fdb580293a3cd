/* What one client holds: its memory, arrays, libraries and jobs. Its connection and each of its
 * jobs keep it alive. On the loop's thread. */
#pragma once

#include "daemon/jobs/array.h"
#include "daemon/jobs/source.h"
#include "daemon/support/table.h"

typedef struct Owner {
    size_t references;
    Engine *engine;
    char name[64];
    int process;
    bool has_left;
    Pool shared;        /* the client maps these slabs */
    Pool hidden;        /* host memory that only the daemon maps */
    Pool *device_pools; /* one for each of the engine's devices */
    Table arrays;       /* by id */
    Table libraries;    /* of Source, by id */
    List jobs;
} Owner;

Owner *owner_create(Engine *engine, const char *name, int process);

/* Cancels its queued jobs, frees its arrays, and gives up the connection's reference. */
void owner_leave(Owner *owner);

Owner *owner_retain(Owner *owner);
void owner_release(Owner *owner);

/* Where its resident arrays on that device come from. */
Pool *owner_resident_pool(Owner *owner, const Device *device);

/* An array by the id that a message gives. */
Array *owner_find_array(const Owner *owner, uint64_t id, Error *error);
