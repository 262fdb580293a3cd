#include "daemon/jobs/owner.h"

#include "daemon/jobs/engine.h"
#include "daemon/jobs/job.h"
#include "daemon/support/memory.h"

#include <inttypes.h>
#include <stdio.h>

Owner *owner_create(Engine *engine, const char *name, int process)
{
    Owner *owner = NEW(Owner);
    *owner = (Owner){.references = 1,
                     .engine = engine,
                     .id = engine_new_id(engine),
                     .process = process,
                     .shared = {.engine = engine, .sibling = &owner->hidden},
                     .hidden = {.engine = engine, .sibling = &owner->shared}};
    owner->shares = allocate(engine->device_count * sizeof *owner->shares);
    snprintf(owner->name, sizeof owner->name, "%s", name);
    owner->device_pools = allocate(engine->device_count * sizeof(Pool));
    for (size_t index = 0; index < engine->device_count; index++) {
        owner->device_pools[index] = (Pool){.engine = engine, .device = &engine->devices[index]};
    }
    return owner;
}

void owner_leave(Owner *owner)
{
    owner->has_left = true;
    /* Newest first, so that none is let through by the end of one before it. */
    for (ListNode *node = owner->jobs.last, *earlier; node; node = earlier) {
        earlier = node->previous;
        job_cancel(LIST_ITEM(node, Job, owner_node), "its client left");
    }
    size_t cursor = 0;
    for (Array *array; (array = table_next(&owner->arrays, &cursor));) {
        array_release(array);
    }
    cursor = 0;
    for (Source *source; (source = table_next(&owner->libraries, &cursor));) {
        source_release(source);
    }
    table_free(&owner->arrays);
    table_free(&owner->libraries);
    table_free(&owner->mappings);
    owner_release(owner);
}

Owner *owner_retain(Owner *owner)
{
    owner->references++;
    return owner;
}

void owner_release(Owner *owner)
{
    if (--owner->references > 0) {
        return;
    }
    pool_close(&owner->shared);
    pool_close(&owner->hidden);
    for (size_t index = 0; index < owner->engine->device_count; index++) {
        pool_close(&owner->device_pools[index]);
    }
    free(owner->device_pools);
    free(owner->shares);
    free(owner);
}

Pool *owner_resident_pool(Owner *owner, const Device *device)
{
    return device->info.has_own_memory ? &owner->device_pools[device - owner->engine->devices]
                                       : &owner->hidden;
}

uint64_t owner_find_mapping(const Owner *owner, const Array *array)
{
    size_t cursor = 0;
    for (const Mapped *mapped; (mapped = table_next(&owner->mappings, &cursor));) {
        if (mapped->array == array) {
            return mapped->id;
        }
    }
    return 0;
}

Array *owner_find_array(const Owner *owner, uint64_t id, Error *error)
{
    Array *array = table_get(&owner->arrays, id);
    if (!array) {
        error_set(error, ERROR_BAD_ARGUMENT, "this connection has no array %" PRIu64, id);
    }
    return array;
}
