#include "daemon/jobs/pool.h"

#include "daemon/jobs/engine.h"
#include "daemon/support/memory.h"
#include "daemon/support/offload.h"

#include <errno.h>
#include <unistd.h>

/* Slabs double from the smallest size, so that a client with one small job pins little. */
#define SMALLEST_SLAB (64 * KIB)
#define LARGEST_SHARED_SLAB (32 * MIB)

/* Empty slabs of a pool beyond this are given back to the system. */
#define KEPT_EMPTY (256 * MIB)

static void free_slab(void *context)
{
    Slab *slab = context;
    mapping_close(&slab->mapping);
    if (slab->descriptor >= 0) {
        close(slab->descriptor);
    }
    free(slab->gaps);
    free(slab);
}

static uint64_t *ledger_of(const Slab *slab)
{
    return slab->device ? &slab->device->memory_in_use : &slab->engine->host_memory_in_use;
}

void slab_retire(Slab *slab)
{
    Pool *pool = slab->pool;
    if (pool) {
        list_remove(&pool->slabs, &slab->node);
        pool->size -= slab->size;
    }
    if (pool && !pool->slabs.first) {
        list_remove(&pool->engine->pools, &pool->node);
    }
    slab->pool = NULL;
    if (slab->block_count > 0) {
        return;
    }
    Engine *engine = slab->engine;
    for (size_t index = 0; index < engine->device_count; index++) {
        device_forget_slab(&engine->devices[index], slab);
    }
    *ledger_of(slab) -= slab->size;
    offload(engine->loop, slab->size / FREE_SPEEDUP, free_slab, NULL, slab);
}

/* Keeps the newest empty slabs, up to `kept` bytes. */
static void trim(Pool *pool, uint64_t kept)
{
    for (ListNode *node = pool->slabs.last; node;) {
        Slab *slab = LIST_ITEM(node, Slab, node);
        node = node->previous;
        if (slab->block_count == 0 && slab->size > kept) {
            slab_retire(slab);
        } else if (slab->block_count == 0) {
            kept -= slab->size;
        }
    }
}

uint64_t pool_limit(const Engine *engine, const Device *device)
{
    uint64_t allowed = device ? engine->config->max_device_memory : engine->config->max_memory;
    return device ? smaller(allowed ? allowed : UINT64_MAX, device->info.memory_size) : allowed;
}

static bool check_room(const Pool *pool, uint64_t size, Error *error)
{
    const Device *device = pool->device;
    uint64_t in_use = device ? device->memory_in_use : pool->engine->host_memory_in_use;
    uint64_t limit = pool_limit(pool->engine, device);
    if (in_use + size > limit) {
        bool is_physical = device && limit == device->info.memory_size;
        const char *key = device ? "max_device_memory" : "max_memory";
        return FAIL(error, is_physical ? ERROR_OUT_OF_MEMORY : ERROR_LIMIT,
                    "cannot allocate %s: %s is in use, and %s is %s", size_text(size).text,
                    size_text(in_use).text, is_physical ? "the device's memory" : key,
                    size_text(limit).text);
    }
    uint64_t own = pool->size + (pool->sibling ? pool->sibling->size : 0);
    uint64_t own_limit = config_client_memory(pool->engine->config, limit);
    return own + size <= own_limit ||
           FAIL(error, ERROR_LIMIT,
                "cannot allocate %s: its owner already has %s, and max_client_memory is %s",
                size_text(size).text, size_text(own).text, size_text(own_limit).text);
}

static Slab *add_slab(Pool *pool, uint64_t needed, Error *error)
{
    uint64_t usual = smaller(SMALLEST_SLAB << smaller(pool->slabs.count, 16), LARGEST_SHARED_SLAB);
    uint64_t granule = pool->device ? DEVICE_MEMORY_GRANULE : SHARED_PAGE_SIZE;
    uint64_t size = round_up(larger(needed, usual), granule);
    if (!check_room(pool, size, error)) {
        /* What is kept for reuse, by any client, must not be the reason for a refusal. */
        error_clear(error);
        LIST_EACH(node, &pool->engine->pools) {
            trim(LIST_ITEM(node, Pool, node), 0);
        }
        size = round_up(needed, granule);
        if (!check_room(pool, size, error)) {
            return NULL;
        }
    }
    Slab *slab = NEW(Slab);
    *slab = (Slab){.engine = pool->engine,
                   .pool = pool,
                   .device = pool->device,
                   .id = engine_new_id(pool->engine),
                   .size = size,
                   .descriptor = pool->device ? -1 : shared_memory_create(size)};
    if (!pool->device &&
        (slab->descriptor < 0 || !mapping_open(&slab->mapping, slab->descriptor, 0, size))) {
        error_set(error, ERROR_OUT_OF_MEMORY, "cannot allocate %s: %s", size_text(size).text,
                  strerror(errno));
        free_slab(slab);
        return NULL;
    }
    *APPEND(slab->gaps, slab->gap_count) = (Extent){0, size};
    *ledger_of(slab) += size;
    pool->size += size;
    if (!pool->slabs.first) {
        list_append(&pool->engine->pools, &pool->node);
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
    /* A small block would keep a large array's slab alive long after that has gone. */
    if (slab->size > LARGEST_SHARED_SLAB && size < slab->size / 8) {
        return false;
    }
    for (size_t index = 0; index < slab->gap_count; index++) {
        Extent *gap = &slab->gaps[index];
        if (gap->size < size) {
            continue;
        }
        *block =
            (Block){slab, gap->offset, size, !slab->device && gap->offset >= slab->untouched_from};
        *gap = (Extent){gap->offset + size, gap->size - size};
        slab->untouched_from = larger(slab->untouched_from, gap->offset);
        slab->block_count++;
        if (gap->size == 0) {
            remove_gap(slab, index);
        }
        return true;
    }
    return false;
}

bool pool_take(Pool *pool, uint64_t size, Block *block, Error *error)
{
    size = round_up(larger(size, 1), REGION_ALIGNMENT);
    LIST_EACH(node, &pool->slabs) {
        if (cut_block(LIST_ITEM(node, Slab, node), size, block)) {
            return true;
        }
    }
    Slab *slab = add_slab(pool, size, error);
    return slab && cut_block(slab, size, block);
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
    size_t index = slab->gap_count;
    *APPEND(slab->gaps, slab->gap_count) = (Extent){0};
    for (; index > 0 && slab->gaps[index - 1].offset > block->offset; index--) {
        slab->gaps[index] = slab->gaps[index - 1];
    }
    slab->gaps[index] = (Extent){block->offset, block->size};
    join_with_next(slab, index);
    if (index > 0) {
        join_with_next(slab, index - 1);
    }
    if (--slab->block_count > 0) {
        return;
    }
    if (slab->pool) {
        trim(slab->pool, KEPT_EMPTY);
    } else {
        slab_retire(slab);
    }
}

void pool_close(Pool *pool)
{
    LIST_EACH(node, &pool->slabs) {
        slab_retire(LIST_ITEM(node, Slab, node));
    }
}
