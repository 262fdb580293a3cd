#include "daemon/arrays/pool.h"

#include "daemon/kernel/work.h"
#include "daemon/support/machine.h"
#include "daemon/support/memory.h"
#include "daemon/support/offload.h"

#include <errno.h>
#include <unistd.h>

/* Slabs double from the smallest size, so that a client with one small job pins little. */
#define SMALLEST_SLAB (64 * KIB)
#define LARGEST_SHARED_SLAB (32 * MIB)

/* Empty slabs of a pool beyond this are given back to the system. They may first linger, up to a
 * part of the heap, since a loop that makes a large result will at once want its like again. */
#define KEPT_EMPTY (256 * MIB)
#define LINGER_MILLISECONDS 1000
#define LINGERING_PART 8

/* Each takes a descriptor. */
#define MOST_SLABS_APART 256

static void free_slab(void *context)
{
    Slab *slab = context;
    if (slab->needs_discarding) {
        shared_memory_discard(slab->mapping.data, slab->size);
    }
    mapping_close(&slab->mapping);
    if (slab->descriptor >= 0) {
        close(slab->descriptor);
    }
    free(slab->gaps);
    free(slab);
}

void slab_retire(Slab *slab)
{
    Pool *pool = slab->pool;
    Allocator *allocator = slab->heap->allocator;
    if (pool) {
        list_remove(&pool->slabs, &slab->node);
        pool->size -= slab->size;
    }
    if (pool && !pool->slabs.first) {
        list_remove(&allocator->pools, &pool->node);
    }
    slab->pool = NULL;
    if (slab->block_count > 0) {
        return;
    }
    allocator->on_slab_freed(allocator, slab);
    slab->heap->in_use -= slab->size;
    offload(allocator->loop, slab->size / FREE_SPEEDUP, free_slab, NULL, slab);
}

/* Keeps the newest empty slabs, up to `kept` bytes, and `lingering` more of those that were in use
 * a moment ago. Says whether any lingers. */
static bool trim(Pool *pool, uint64_t kept, uint64_t lingering)
{
    uint64_t now = uv_now(pool->heap->allocator->loop);
    uint64_t lingered = 0;
    for (ListNode *node = pool->slabs.last; node;) {
        Slab *slab = LIST_ITEM(node, Slab, node);
        node = node->previous;
        if (slab->block_count > 0) {
            continue;
        }
        if (slab->size <= kept) {
            kept -= slab->size;
        } else if (lingered + slab->size <= lingering &&
                   now - slab->emptied_ms < LINGER_MILLISECONDS) {
            lingered += slab->size;
        } else {
            slab_retire(slab);
        }
    }
    return lingered > 0;
}

static void trim_all(uv_timer_t *timer);

/* A large array in a pool of many apps is to have a new slab, which a private worker can be lent.
 */
static void trim_as_usual(Pool *pool)
{
    uv_timer_t *timer = &pool->heap->allocator->trim_timer;
    bool may_linger = pool->app || pool->is_never_lent;
    if (trim(pool, KEPT_EMPTY, may_linger ? heap_limit(pool->heap) / LINGERING_PART : 0) &&
        !uv_is_active((uv_handle_t *)timer)) {
        uv_timer_start(timer, trim_all, LINGER_MILLISECONDS, 0);
    }
}

static void trim_all(uv_timer_t *timer)
{
    LIST_EACH(node, &HOLDER_OF(timer, Allocator, trim_timer)->pools) {
        trim_as_usual(LIST_ITEM(node, Pool, node));
    }
}

uint64_t heap_limit(const Heap *heap)
{
    const Config *config = heap->allocator->config;
    uint64_t allowed = config->max_device_memory ? config->max_device_memory : UINT64_MAX;
    return heap->is_device ? smaller(allowed, heap->capacity) : config->max_memory;
}

uint64_t pool_size_with_siblings(const Pool *pool)
{
    uint64_t size = pool->size;
    for (const Pool *other = pool->sibling; other && other != pool; other = other->sibling) {
        size += other->size;
    }
    return size;
}

static bool check_room(const Pool *pool, uint64_t size, Error *error)
{
    const Heap *heap = pool->heap;
    uint64_t limit = heap_limit(heap);
    if (heap->in_use + size > limit) {
        bool is_physical = heap->is_device && limit == heap->capacity;
        const char *key = heap->is_device ? "max_device_memory" : "max_memory";
        return FAIL(error, is_physical ? ERROR_OUT_OF_MEMORY : ERROR_LIMIT,
                    "cannot allocate %s: %s is in use, and %s is %s", size_text(size).text,
                    size_text(heap->in_use).text, is_physical ? "the device's memory" : key,
                    size_text(limit).text);
    }
    if (!descriptors_are_left(DESCRIPTOR_FOR_MEMORY)) {
        return FAIL(error, ERROR_OUT_OF_MEMORY,
                    "cannot allocate %s: the daemon is at its limit on open files",
                    size_text(size).text);
    }
    uint64_t own = pool_size_with_siblings(pool);
    uint64_t own_limit = config_client_memory(heap->allocator->config, limit);
    return own + size <= own_limit ||
           FAIL(error, ERROR_LIMIT,
                "cannot allocate %s: its owner already has %s, and max_client_memory is %s",
                size_text(size).text, size_text(own).text, size_text(own_limit).text);
}

/* For blocks of that size, with their guard zones. */
static uint64_t slab_size_for(const Heap *heap, uint64_t size)
{
    return round_up(size + 2 * heap->guard_size,
                    heap->is_device ? DEVICE_MEMORY_GRANULE : SHARED_PAGE_SIZE);
}

/* It has `usual` bytes, if that is more and there is room. */
static Slab *add_slab(Pool *pool, uint64_t needed, uint64_t usual, Error *error)
{
    Heap *heap = pool->heap;
    Allocator *allocator = heap->allocator;
    uint64_t size = larger(slab_size_for(heap, needed), usual);
    if (!check_room(pool, size, error)) {
        /* What is kept for reuse, by any client, must not be the reason for a refusal. */
        error_clear(error);
        if (!heap->is_device) {
            allocator->reclaim(allocator);
        }
        LIST_EACH(node, &allocator->pools) {
            trim(LIST_ITEM(node, Pool, node), 0, 0);
        }
        size = slab_size_for(heap, needed);
        if (!check_room(pool, size, error)) {
            return NULL;
        }
    }
    Slab *slab = NEW(Slab);
    *slab = (Slab){.heap = heap,
                   .pool = pool,
                   .app = pool->app,
                   .id = ++allocator->last_slab_id,
                   .size = size,
                   .descriptor = heap->is_device ? -1 : shared_memory_create(size)};
    if (!heap->is_device &&
        (slab->descriptor < 0 || !mapping_open(&slab->mapping, slab->descriptor, 0, size))) {
        error_set(error, ERROR_OUT_OF_MEMORY, "cannot allocate %s: %s", size_text(size).text,
                  strerror(errno));
        free_slab(slab);
        return NULL;
    }
    *APPEND(slab->gaps, slab->gap_count) = (Extent){heap->guard_size, size - 2 * heap->guard_size};
    heap->in_use += size;
    pool->size += size;
    if (!pool->slabs.first) {
        list_append(&allocator->pools, &pool->node);
    }
    list_append(&pool->slabs, &slab->node);
    return slab;
}

static void remove_gap(Slab *slab, size_t index)
{
    slab->gap_count--;
    memmove(&slab->gaps[index], &slab->gaps[index + 1], (slab->gap_count - index) * sizeof(Extent));
}

static bool cut_block(Slab *slab, uint64_t size, Block *block)
{
    uint64_t guard_size = slab->heap->guard_size;
    for (size_t index = 0; index < slab->gap_count; index++) {
        Extent *gap = &slab->gaps[index];
        if (gap->size < size) {
            continue;
        }
        *block = (Block){slab, gap->offset + guard_size, size - 2 * guard_size,
                         !slab->heap->is_device && gap->offset >= slab->untouched_from};
        *gap = (Extent){gap->offset + size, gap->size - size};
        slab->untouched_from = larger(slab->untouched_from, gap->offset);
        slab->block_count++;
        slab->blocks_ever++;
        if (gap->size == 0) {
            remove_gap(slab, index);
        }
        return true;
    }
    return false;
}

/* What the last block left in it belonged to another array, and so perhaps to another app. */
static bool take_empty_slab(const Pool *pool, uint64_t size, Block *block)
{
    uint64_t slab_size = slab_size_for(pool->heap, size);
    LIST_EACH(node, &pool->slabs) {
        Slab *slab = LIST_ITEM(node, Slab, node);
        if (slab->is_reserved && slab->block_count == 0 && slab->size == slab_size) {
            uint64_t tail = smaller(slab_size, 2 * SHARED_PAGE_SIZE);
            memset(slab->mapping.data + slab_size - tail, 0, tail);
            slab->has_guarded_ends = false;
            return cut_block(slab, size, block);
        }
    }
    return false;
}

bool pool_take(Pool *pool, uint64_t size, Block *block, Error *error)
{
    const Heap *heap = pool->heap;
    size = round_up(larger(size, 1), REGION_ALIGNMENT) + 2 * heap->guard_size;
    if (pool->keeps_apart && take_empty_slab(pool, size, block)) {
        return true;
    }
    if (pool->keeps_apart && pool->slabs.count >= MOST_SLABS_APART) {
        trim(pool, 0, 0);
    }
    bool goes_apart = pool->keeps_apart && pool->slabs.count < MOST_SLABS_APART;
    LIST_EACH(node, &pool->slabs) {
        Slab *slab = LIST_ITEM(node, Slab, node);
        /* A small block would keep a large array's slab alive long after that has gone. */
        bool is_too_large = slab->size > LARGEST_SHARED_SLAB && size < slab->size / 8;
        if (!goes_apart && !slab->is_reserved && !is_too_large && cut_block(slab, size, block)) {
            return true;
        }
    }
    uint64_t usual = smaller(SMALLEST_SLAB << smaller(pool->slabs.count, 16), LARGEST_SHARED_SLAB);
    Slab *slab = add_slab(
        pool, size, goes_apart ? 0 : round_up(usual, heap->is_device ? DEVICE_MEMORY_GRANULE : 1),
        error);
    if (slab) {
        slab->is_reserved = goes_apart;
    }
    return slab && cut_block(slab, size, block);
}

bool pool_take_exported(Pool *pool, uint64_t size, Block *block, Error *error)
{
    Slab *slab = add_slab(pool, larger(size, 1) + 2 * pool->heap->guard_size, 0, error);
    if (slab) {
        slab->is_reserved = true;
        slab->is_exported = true;
    }
    return slab && cut_block(slab, slab->gaps[0].size, block);
}

static void join_with_next(Slab *slab, size_t index)
{
    Extent *gap = &slab->gaps[index];
    if (index + 1 < slab->gap_count && gap->offset + gap->size == gap[1].offset) {
        gap->size += gap[1].size;
        remove_gap(slab, index + 1);
    }
}

void pool_give_back(const Block *block)
{
    Slab *slab = block->slab;
    uint64_t guard_size = slab->heap->guard_size;
    size_t index = slab->gap_count;
    *APPEND(slab->gaps, slab->gap_count) = (Extent){0};
    for (; index > 0 && slab->gaps[index - 1].offset > block->offset; index--) {
        slab->gaps[index] = slab->gaps[index - 1];
    }
    slab->gaps[index] = (Extent){block->offset - guard_size, block->size + 2 * guard_size};
    join_with_next(slab, index);
    if (index > 0) {
        join_with_next(slab, index - 1);
    }
    if (--slab->block_count > 0) {
        return;
    }
    if (!slab->pool || (slab->is_reserved && !slab->pool->keeps_apart)) {
        slab_retire(slab);
        return;
    }
    if (slab->is_reserved) {
        slab->heap->allocator->on_slab_freed(slab->heap->allocator, slab);
    }
    slab->emptied_ms = uv_now(slab->heap->allocator->loop);
    trim_as_usual(slab->pool);
}

void pool_shrink(Block *block, uint64_t size)
{
    Slab *slab = block->slab;
    uint64_t kept = round_up(larger(size, 1), REGION_ALIGNMENT);
    uint64_t guards = 2 * slab->heap->guard_size;
    if (!slab->is_reserved && kept + guards < block->size) {
        slab->block_count++;
        pool_give_back(&(Block){slab, block->offset + kept + guards, block->size - kept - guards});
        block->size = kept;
    }
}

bool pool_reserve_slab(const Block *block)
{
    Slab *slab = block->slab;
    slab->is_reserved |= slab->blocks_ever == 1 && block->size >= slab->size / 2;
    return slab->is_reserved;
}

void pool_close(Pool *pool)
{
    LIST_EACH(node, &pool->slabs) {
        slab_retire(LIST_ITEM(node, Slab, node));
    }
}
