#include "daemon/server/mappings.h"

#include "daemon/server/methods.h"
#include "daemon/server/named_arrays.h"
#include "daemon/server/operation.h"
#include "daemon/support/memory.h"

static void free_mapped(Mapped *mapped)
{
    array_release(mapped->array);
    array_release(mapped->mirror);
    free(mapped);
}

static void abandon(Mapped *mapped)
{
    const Operation *write_back = mapped->write_back;
    if (write_back) {
        job_finish(write_back->job);
    }
    free_mapped(mapped);
}

void mappings_close(Owner *owner, uint64_t id)
{
    Mapped *mapped = table_remove(&owner->mappings, id);
    if (mapped) {
        abandon(mapped);
    }
}

void mappings_close_all(Owner *owner)
{
    size_t cursor = 0;
    for (Mapped *mapped; (mapped = table_next(&owner->mappings, &cursor));) {
        abandon(mapped);
    }
    table_free(&owner->mappings);
}

static void on_written_back(Operation *operation)
{
    operation_finish(operation, -1);
}

static void on_mapped(Operation *operation)
{
    Call *call = operation->call;
    Owner *owner = operation->job->owner;
    Mapped *mapped = table_get(&owner->mappings, operation->mapping);
    if (!mapped && !call->error.code) {
        error_set(&call->error, ERROR_CANCELLED, "the array was freed before it could be mapped");
    }
    if (!mapped || call->error.code) {
        mappings_close(owner, operation->mapping);
        operation_finish(operation, -1);
        return;
    }
    mapped->mirror = array_retain(operation->host);
    Container map = encode_map(call_result(call));
    encode_uint(map_entry(&map, "id"), mapped->id);
    encode_array_facts(mapped->array, &map);
    encode_uint(map_entry(&map, "offset"), mapped->mirror->block.offset);
    encode_uint(map_entry(&map, "descriptors"), 1);
    operation_finish(operation, mapped->mirror->block.slab->descriptor);
}

static bool plan_map(Operation *operation)
{
    Job *job = operation->job;
    operation->host = array_create_bytes(&job->owner->shared, operation->array->size, &job->error);
    if (!operation->host) {
        return false;
    }
    operation_add_copy(operation, 0, true);
    job_enqueue(job);
    return true;
}

bool method_array_map(Call *call)
{
    Owner *owner = call_owner(call);
    Array *array = operation_find_array(call);
    if (!array) {
        return false;
    }
    Operation *operation = operation_create(owner, call, array, on_mapped);
    operation->mapping =
        call_field(call, "id") ? object_uint(call_field(call, "id")) : engine_new_id(owner->engine);
    Mapped *mapped = NEW(Mapped);
    *mapped = (Mapped){.id = operation->mapping, .array = array_retain(array)};
    if (object_is_true(call_field(call, "writable"))) {
        mapped->write_back = operation_create(owner, NULL, array, on_written_back);
    }
    table_put(&owner->mappings, mapped->id, mapped);
    operation_start(operation, plan_map);
    return true;
}

bool method_array_unmap(Call *call)
{
    Table *mappings = &call_owner(call)->mappings;
    Mapped *mapped = table_get(mappings, object_uint(call_field(call, "id")));
    if (!mapped || !mapped->mirror) {
        return FAIL(&call->error, ERROR_BAD_ARGUMENT, "the array is not mapped");
    }
    table_remove(mappings, mapped->id);
    Operation *write_back = mapped->write_back;
    if (write_back) {
        write_back->call = call;
        write_back->host = array_retain(mapped->mirror);
        operation_add_copy(write_back, 0, false);
        job_enqueue(write_back->job);
    } else {
        call_reply(call);
    }
    free_mapped(mapped);
    return true;
}
