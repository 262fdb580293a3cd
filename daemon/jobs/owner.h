/* What one client holds: its memory, arrays, libraries and jobs. Its connection and each of its
 * jobs keep it alive. On the loop's thread. */
#pragma once

#include "daemon/jobs/array.h"
#include "daemon/jobs/fairness.h"
#include "daemon/jobs/source.h"
#include "daemon/support/table.h"

/* A resident array, and the copy of it that its client sees. */
typedef struct Mapped {
    uint64_t id;
    Array *array;
    Array *mirror;
    void *write_back; /* for a writable one: the server's, which holds the array until the unmap */
} Mapped;

/* The jobs that have left a device, and their time on it. */
typedef struct Usage {
    uint64_t jobs;
    uint64_t busy_ns;
} Usage;

typedef struct Owner {
    size_t references;
    Engine *engine;
    uint64_t id;
    char name[64];
    int process;
    bool has_left;
    Pool shared;        /* the client maps these slabs */
    Pool hidden;        /* host memory that only the daemon maps */
    Pool *device_pools; /* one for each of the engine's devices */
    Table arrays;       /* by id */
    Table libraries;    /* of Source, by id */
    uint64_t library_bytes;
    Table mappings; /* of Mapped, by id */
    List jobs;
    Share (*shares)[PRIORITY_COUNT]; /* for each of the engine's devices */
    Usage usage;
    Offences offences;
} Owner;

Owner *owner_create(Engine *engine, const char *name, int process);

/* Cancels its jobs, frees its arrays, and gives up the connection's reference. */
void owner_leave(Owner *owner);

Owner *owner_retain(Owner *owner);
void owner_release(Owner *owner);

/* Where its resident arrays on that device come from. */
Pool *owner_resident_pool(Owner *owner, const Device *device);

/* The id under which it has the array mapped, or 0. */
uint64_t owner_find_mapping(const Owner *owner, const Array *array);

/* An array by the id that a message gives. */
Array *owner_find_array(const Owner *owner, uint64_t id, Error *error);
