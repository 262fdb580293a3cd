/*
 * Memory for arrays, cut from slabs that are kept for reuse: first touch, pinning and device
 * allocation each cost more than a small job.
 *
 * A slab is one descriptor, which the front holds and lends to workers. A pool that a client can
 * map serves only that client, since a mapping cannot be taken back. All on the loop's thread.
 */
#pragma once

#include "proto/error.h"
#include "proto/list.h"
#include "proto/shared_memory.h"

typedef struct Device Device;
typedef struct Engine Engine;

typedef struct Pool {
    ListNode node; /* in the engine's list, while it has slabs */
    Engine *engine;
    Device *device; /* whose own memory it is; NULL for host memory */
    List slabs;
    uint64_t size;
    const struct Pool *sibling; /* the same client's other pool of the same memory, or NULL */
} Pool;

typedef struct Extent {
    uint64_t offset;
    uint64_t size;
} Extent;

typedef struct Slab {
    ListNode node;
    Engine *engine;
    Pool *pool; /* NULL once it takes no new blocks */
    Device *device;
    uint64_t id;
    uint64_t size;
    int descriptor;  /* -1 until the worker has made a device's slab */
    Mapping mapping; /* of host memory */
    Extent *gaps;    /* in order, and never adjacent */
    size_t gap_count;
    size_t block_count;
    uint64_t untouched_from;
} Slab;

typedef struct Block {
    Slab *slab;
    uint64_t offset;
    uint64_t size;
    bool is_zero; /* host memory that was never handed out before */
} Block;

/* Device memory is made when a job first uses it, so running out shows as that job's failure. */
bool pool_take(Pool *pool, uint64_t size, Block *block, Error *error);

void pool_give_back(const Block *block);

/* The most that all pools of this device, or of the host for NULL, may hold together. */
uint64_t pool_limit(const Engine *engine, const Device *device);

/* Slabs with blocks in use go when the last of those does. */
void pool_close(Pool *pool);

/* Takes a slab out of its pool, for one that could not be made or can no longer be trusted. */
void slab_retire(Slab *slab);

static inline char *block_data(const Block *block)
{
    return block->slab->mapping.data + block->offset;
}
