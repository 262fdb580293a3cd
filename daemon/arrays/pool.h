/*
 * Memory for arrays, cut from slabs that are kept for reuse: first touch, pinning and device
 * allocation each cost more than a small job.
 *
 * A slab is one descriptor, which the front holds and lends to workers. A pool that a client can
 * map serves only that client, since a mapping cannot be taken back. All on the loop's thread.
 */
#pragma once

#include "daemon/support/config.h"
#include "proto/base/error.h"
#include "proto/base/list.h"
#include "proto/wire/shared_memory.h"

#include <uv.h>

typedef struct Allocator Allocator;
typedef struct Slab Slab;

/* The host's memory, or a device's own. */
typedef struct Heap {
    Allocator *allocator;
    bool is_device;
    uint64_t capacity; /* of a device's */
    uint64_t in_use;
    uint64_t guard_size; /* left free around each block, and again at both ends of a slab */
} Heap;

/* What all pools share. */
struct Allocator {
    uv_loop_t *loop;
    const Config *config;
    Heap host;
    List pools; /* those that have slabs */
    uint64_t last_slab_id;
    bool defers; /* new arrays get their memory later; see daemon/jobs/deferral.h */
    List *woken; /* takes those who waited for an array that has been made */
    void (*on_slab_freed)(Allocator *allocator, const Slab *slab); /* or may go to another app */
    void (*reclaim)(Allocator *allocator);                         /* before a refusal */
    uv_timer_t trim_timer;
    /* See purgeable.h. */
    List purgeable;
    uv_timer_t sweep_timer;
    unsigned sweeps_left;
};

typedef struct Pool {
    ListNode node;
    Heap *heap;
    uint64_t app;       /* the only one whose data it ever holds, or 0 */
    bool keeps_apart;   /* it gives a block a slab of its own, unless it has very many */
    bool is_never_lent; /* to a private worker */
    List slabs;
    uint64_t size;
    const struct Pool *sibling; /* the next in a ring of a client's pools of one heap, or NULL */
} Pool;

typedef struct Extent {
    uint64_t offset;
    uint64_t size;
} Extent;

struct Slab {
    ListNode node;
    Heap *heap;
    Pool *pool; /* NULL once it takes no new blocks */
    uint64_t app;
    uint64_t id;
    uint64_t size;
    int descriptor;     /* -1 until the worker has made a device's slab */
    bool is_being_made; /* by the one worker that has it */
    Mapping mapping;    /* of host memory */
    Extent *gaps;       /* in order, and never adjacent */
    size_t gap_count;
    size_t block_count;
    uint64_t blocks_ever;
    uint64_t untouched_from;
    uint64_t emptied_ms;   /* by the loop's clock */
    bool needs_discarding; /* when it is freed, since a client may go on mapping it */
    bool is_reserved;      /* for one block */
    bool is_exported; /* its client maps it, so its descriptor is needed as soon as it is made */
    bool has_guarded_ends; /* they hold their pattern */
};

typedef struct Block {
    Slab *slab;
    uint64_t offset;
    uint64_t size;
    bool is_zero; /* host memory that was never handed out before */
} Block;

/* Device memory is made when a job first uses it, so running out shows as that job's failure. */
bool pool_take(Pool *pool, uint64_t size, Block *block, Error *error);

/* The block fills a new slab, which is freed with it. */
bool pool_take_exported(Pool *pool, uint64_t size, Block *block, Error *error);

void pool_give_back(const Block *block);

/* Gives back what lies beyond that size, where other blocks can use it. */
void pool_shrink(Block *block, uint64_t size);

/* Whether the block's slab holds nothing else, and will not while the block lasts. A slab is not
 * given up for a small part of it. */
bool pool_reserve_slab(const Block *block);

/* The most that all its pools may hold together. */
uint64_t heap_limit(const Heap *heap);

uint64_t pool_size_with_siblings(const Pool *pool);

/* Slabs with blocks in use go when the last of those does. */
void pool_close(Pool *pool);

/* Takes a slab out of its pool, for one that could not be made or can no longer be trusted. */
void slab_retire(Slab *slab);

static inline char *block_data(const Block *block)
{
    return block->slab->mapping.data + block->offset;
}
