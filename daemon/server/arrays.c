/* The methods that make and free a client's own arrays, and that copy a resident array's bytes. */
#include "daemon/server/methods.h"

#include "daemon/server/mappings.h"
#include "daemon/server/named_arrays.h"
#include "daemon/server/operation.h"
#include "daemon/support/offload.h"

#include <inttypes.h>

/* Writes the result, and returns the descriptor that goes with it, or -1. */
static int publish(Call *call, Array *array)
{
    Owner *owner = call_owner(call);
    if (!owner || call->error.code) {
        return -1;
    }
    uint64_t id = engine_new_id(owner->engine);
    table_put(&owner->arrays, id, array_retain(array));
    Container map = encode_map(call_result(call));
    encode_uint(map_entry(&map, "id"), id);
    if (array->kind == ARRAY_RESIDENT) {
        encode_array_facts(array, &map);
        return -1;
    }
    encode_uint(map_entry(&map, "size"), array->size);
    encode_uint(map_entry(&map, "offset"), array->block.offset);
    encode_uint(map_entry(&map, "descriptors"), 1);
    return array->block.slab->descriptor;
}

static void zero_if_used_before(void *context)
{
    const Array *array = ((Call *)context)->context;
    if (!array->block.is_zero) {
        memset(block_data(&array->block), 0, array->size);
    }
}

static void on_zeroed(void *context)
{
    Call *call = context;
    Array *array = call->context;
    call_reply_with_descriptor(call, publish(call, array));
    array_release(array);
}

static void on_filled(Operation *operation)
{
    operation_finish(operation, publish(operation->call, operation->array));
}

static Array *create_array(const Call *call, Error *error)
{
    Text kind = object_text(call_field(call, "kind"));
    Dtype dtype;
    Shape shape;
    if (!decode_dtype(call_field(call, "dtype"), &dtype, error) ||
        !decode_shape(call_field(call, "shape"), dtype, &shape, error)) {
        return NULL;
    }
    if (dtype == DTYPE_FLOAT64) {
        error_set(error, ERROR_BAD_ARGUMENT,
                  "kernels have no float64, and a shared or resident array is never converted; use "
                  "float32");
        return NULL;
    }
    if (text_is(kind, "shared")) {
        return array_create(&call_owner(call)->shared, ARRAY_SHARED, dtype, &shape, error);
    }
    if (!text_is(kind, "resident")) {
        error_set(error, ERROR_BAD_ARGUMENT, "an array's kind is shared or resident, not '%.*s'",
                  TEXT_ARGS(kind));
        return NULL;
    }
    Device *device =
        engine_find_device(&call->server->engine, object_text(call_field(call, "device")), error);
    Array *array = device ? array_create(owner_resident_pool(call_owner(call), device),
                                         ARRAY_RESIDENT, dtype, &shape, error)
                          : NULL;
    if (array) {
        array->device = device;
    }
    return array;
}

bool method_array_new(Call *call)
{
    Array *array = create_array(call, &call->error);
    if (!array) {
        return false;
    }
    if (array->block.slab->device) {
        Job *job = operation_create(call_owner(call), call, array, on_filled)->job;
        job_add_first_fill(job, job_use(job, array, REGION_WRITTEN));
        array_release(array);
        job_enqueue(job);
    } else {
        call->context = array;
        offload(call->server->loop, array->block.is_zero ? 0 : array->size, zero_if_used_before,
                on_zeroed, call);
    }
    return true;
}

bool method_array_free(Call *call)
{
    Owner *owner = call_owner(call);
    uint64_t id = object_uint(call_field(call, "id"));
    if (!table_get(&owner->mappings, id) && !owner_find_array(owner, id, &call->error)) {
        return false;
    }
    mappings_close(owner, id);
    array_release(table_remove(&owner->arrays, id));
    call_reply(call);
    return true;
}

/* Adds the copy of `size` bytes at the call's offset in the array. Its other side is the client's
 * shared array, if the operation has one. */
static bool add_staged_copy(Operation *operation, uint64_t size, bool to_host)
{
    Call *call = operation->call;
    Job *job = operation->job;
    uint64_t whole = operation->array->size;
    uint64_t offset = object_uint(call_field(call, "offset"));
    if (offset > whole || size > whole - offset) {
        return FAIL(&job->error, ERROR_BAD_ARGUMENT,
                    "%" PRIu64 " bytes at offset %" PRIu64
                    " are not inside the array, which has %" PRIu64,
                    size, offset, whole);
    }
    if (operation->host) {
        operation_add_copy(operation, offset, to_host);
        return true;
    }
    if (size > smaller(call->server->config->max_message_size, UINT32_MAX)) {
        return FAIL(
            &job->error, ERROR_LIMIT,
            "%s is more than a message holds (max_message_size); read it in parts, or map it",
            size_text(size).text);
    }
    operation->host = array_create_bytes(&job->owner->hidden, size, &job->error);
    if (operation->host) {
        call_hold(call, to_host ? 2 * size : size);
        operation_add_copy(operation, offset, to_host);
    }
    return operation->host != NULL;
}

static void copy_request_data(void *context)
{
    const Operation *operation = context;
    memcpy(block_data(&operation->host->block),
           object_text(call_field(operation->call, "data")).data, operation->host->size);
}

static void on_request_data_copied(void *context)
{
    job_enqueue(((Operation *)context)->job);
}

static bool plan_write(Operation *operation)
{
    size_t size = object_text(call_field(operation->call, "data")).size;
    if (!add_staged_copy(operation, size, false)) {
        return false;
    }
    offload(operation->call->server->loop, size, copy_request_data, on_request_data_copied,
            operation);
    return true;
}

static void finish(void *operation)
{
    operation_finish(operation, -1);
}

static void on_written(Operation *operation)
{
    finish(operation);
}

static bool plan_shared_copy(Operation *operation)
{
    bool to_host = call_field(operation->call, "into") != NULL;
    if (!add_staged_copy(operation, operation->host->size, to_host)) {
        return false;
    }
    job_enqueue(operation->job);
    return true;
}

static void on_shared_copy_ended(Operation *operation)
{
    if (!operation->call->error.code) {
        Container map = encode_map(call_result(operation->call));
        encode_array_facts(operation->array, &map);
    }
    finish(operation);
}

/* `field` has the id of the shared array, and stands in place of the field `other`. */
static bool start_shared_copy(Call *call, Array *array, const char *field, const char *other)
{
    Owner *owner = call_owner(call);
    if (call_field(call, other)) {
        return FAIL(&call->error, ERROR_BAD_REQUEST, "give '%s' or '%s', not both", field, other);
    }
    Array *shared = owner_find_array(owner, object_uint(call_field(call, field)), &call->error);
    if (!shared) {
        return false;
    }
    if (shared->kind != ARRAY_SHARED) {
        return FAIL(&call->error, ERROR_BAD_ARGUMENT, "'%s' must be a shared array", field);
    }
    Operation *operation = operation_create(owner, call, array, on_shared_copy_ended);
    job_take_place(operation->job, shared);
    operation->host = array_retain(shared);
    operation_start(operation, plan_shared_copy);
    return true;
}

bool method_array_write(Call *call)
{
    if (!call_field(call, "data") && !call_field(call, "out_of")) {
        return FAIL(&call->error, ERROR_BAD_REQUEST, "the field 'data' is missing");
    }
    Array *array = operation_find_array(call);
    if (array && call_field(call, "out_of")) {
        return start_shared_copy(call, array, "out_of", "data");
    }
    if (array) {
        operation_start(operation_create(call_owner(call), call, array, on_written), plan_write);
    }
    return array != NULL;
}

static void write_read_data(void *context)
{
    const Operation *operation = context;
    Container map = encode_map(call_result(operation->call));
    encode_array_facts(operation->array, &map);
    encode_bytes(map_entry(&map, "data"), block_data(&operation->host->block),
                 operation->host->size);
}

static void on_read(Operation *operation)
{
    if (operation->call->error.code) {
        finish(operation);
    } else {
        offload(operation->call->server->loop, operation->host->size, write_read_data, finish,
                operation);
    }
}

static bool plan_read(Operation *operation)
{
    const Object *size = call_field(operation->call, "size");
    uint64_t whole = operation->array->size;
    uint64_t rest = whole - smaller(object_uint(call_field(operation->call, "offset")), whole);
    if (!add_staged_copy(operation, size ? object_uint(size) : rest, true)) {
        return false;
    }
    job_enqueue(operation->job);
    return true;
}

bool method_array_read(Call *call)
{
    Array *array = operation_find_array(call);
    if (array && call_field(call, "into")) {
        return start_shared_copy(call, array, "into", "size");
    }
    if (array) {
        operation_start(operation_create(call_owner(call), call, array, on_read), plan_read);
    }
    return array != NULL;
}
