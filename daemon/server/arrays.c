/* The methods on shared and resident arrays. Whatever touches a resident array is a job, so it
 * keeps its place among the kernels that use the array. These jobs leave no history. */
#include "daemon/server/methods.h"

#include "daemon/support/memory.h"
#include "daemon/support/offload.h"

#include <inttypes.h>

/* One call's state. It holds a reference to each array. */
typedef struct Operation {
    Call *call;
    Array *array;
    Array *host; /* the other side of the copy */
    Job *job;
    void (*on_success)(struct Operation *operation); /* ends in `finish` */
} Operation;

static Operation *operation_create(Call *call, Array *array,
                                   void (*on_success)(Operation *operation))
{
    Operation *operation = NEW(Operation);
    *operation = (Operation){.call = call, .array = array_retain(array), .on_success = on_success};
    return operation;
}

static void finish_with(Operation *operation, int descriptor)
{
    if (operation->call->error.code) {
        call_fail(operation->call);
    } else {
        call_reply_with_descriptor(operation->call, descriptor);
    }
    if (operation->job) {
        job_free(operation->job);
    }
    array_release(operation->array);
    array_release(operation->host);
    free(operation);
}

static void finish(Operation *operation)
{
    finish_with(operation, -1);
}

static void on_job_finished(void *context)
{
    Operation *operation = context;
    if (!operation->job->error.code) {
        operation->on_success(operation);
        return;
    }
    error_copy(&operation->call->error, &operation->job->error);
    if (operation->host && operation->array->mirror == operation->host) {
        array_release(operation->array->mirror);
        operation->array->mirror = NULL;
    }
    finish(operation);
}

static Job *start_job(Operation *operation)
{
    operation->job = job_create(call_owner(operation->call), operation->array->device,
                                on_job_finished, operation);
    return operation->job;
}

/* Takes `host`. The job is still to be enqueued. */
static void prepare_copy(Operation *operation, Array *host, uint64_t offset, bool to_host)
{
    Job *job = start_job(operation);
    operation->host = host;
    Binding resident = job_use(job, operation->array, to_host ? REGION_READ : REGION_WRITTEN);
    Binding other = job_use(job, host, REGION_STREAMED | (to_host ? REGION_WRITTEN : REGION_READ));
    resident.offset = offset;
    resident.size = host->size;
    job_add_copy(job, to_host ? resident : other, to_host ? other : resident);
}

static void reply_with_memory(Operation *operation, Container *map, const Array *shared)
{
    encode_uint(map_entry(map, "offset"), shared->block.offset);
    encode_uint(map_entry(map, "descriptors"), 1);
    finish_with(operation, shared->block.slab->descriptor);
}

static void publish(Operation *operation)
{
    Array *array = operation->array;
    Owner *owner = call_owner(operation->call);
    uint64_t id = engine_new_id(&operation->call->server->engine);
    if (owner) {
        table_put(&owner->arrays, id, array_retain(array));
    }
    Container map = encode_map(call_result(operation->call));
    encode_uint(map_entry(&map, "id"), id);
    encode_uint(map_entry(&map, "size"), array->size);
    if (array->kind == ARRAY_SHARED) {
        reply_with_memory(operation, &map, array);
    } else {
        encode_string(map_entry(&map, "device"), array->device->info.name);
        finish(operation);
    }
}

static void zero_if_used_before(void *context)
{
    const Array *array = ((Operation *)context)->array;
    if (!array->block.is_zero) {
        memset(block_data(&array->block), 0, array->size);
    }
}

static void on_zeroed(void *context)
{
    publish(context);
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
    Operation *operation = operation_create(call, array, publish);
    array_release(array);
    if (operation->array->block.slab->device) {
        Job *job = start_job(operation);
        job_add_fill(job, job_use(job, operation->array, REGION_WRITTEN));
        job_enqueue(job);
    } else {
        offload(call->server->loop, operation->array->block.is_zero ? 0 : operation->array->size,
                zero_if_used_before, on_zeroed, operation);
    }
    return true;
}

static Array *find_array(Call *call)
{
    return owner_find_array(call_owner(call), object_uint(call_field(call, "id")), &call->error);
}

bool method_array_free(Call *call)
{
    if (!find_array(call)) {
        return false;
    }
    array_release(table_remove(&call_owner(call)->arrays, object_uint(call_field(call, "id"))));
    call_reply(call);
    return true;
}

static Array *find_resident(Call *call, bool must_be_mapped)
{
    Array *array = find_array(call);
    if (array && array->kind != ARRAY_RESIDENT) {
        error_set(&call->error, ERROR_BAD_ARGUMENT,
                  "the array is shared, not resident: use its memory directly");
    } else if (array && must_be_mapped != (array->mirror != NULL)) {
        error_set(&call->error, ERROR_BAD_ARGUMENT,
                  must_be_mapped ? "the array is not mapped"
                                 : "the array is mapped; unmap it first");
    }
    return call->error.code ? NULL : array;
}

/* Memory for `size` bytes at the call's offset in the array. */
static Array *create_staging(Call *call, const Array *array, uint64_t size)
{
    uint64_t offset = object_uint(call_field(call, "offset"));
    if (offset > array->size || size > array->size - offset) {
        error_set(&call->error, ERROR_BAD_ARGUMENT,
                  "%" PRIu64 " bytes at offset %" PRIu64
                  " are not inside the array, which has %" PRIu64,
                  size, offset, array->size);
    } else if (size > smaller(call->server->config->max_message_size, UINT32_MAX)) {
        error_set(&call->error, ERROR_LIMIT,
                  "%s is more than a message holds (max_message_size); read it in parts, or map it",
                  size_text(size).text);
    }
    return call->error.code ? NULL
                            : array_create_bytes(&call_owner(call)->hidden, size, &call->error);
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

bool method_array_write(Call *call)
{
    Array *array = find_resident(call, false);
    Array *staging =
        array ? create_staging(call, array, object_text(call_field(call, "data")).size) : NULL;
    if (!staging) {
        return false;
    }
    Operation *operation = operation_create(call, array, finish);
    prepare_copy(operation, staging, object_uint(call_field(call, "offset")), false);
    offload(call->server->loop, staging->size, copy_request_data, on_request_data_copied,
            operation);
    return true;
}

static void write_read_data(void *context)
{
    const Operation *operation = context;
    Container map = encode_map(call_result(operation->call));
    encode_bytes(map_entry(&map, "data"), block_data(&operation->host->block),
                 operation->host->size);
}

static void on_read_data_written(void *context)
{
    finish(context);
}

static void reply_with_data(Operation *operation)
{
    offload(operation->call->server->loop, operation->host->size, write_read_data,
            on_read_data_written, operation);
}

bool method_array_read(Call *call)
{
    Array *array = find_resident(call, false);
    if (!array) {
        return false;
    }
    uint64_t offset = object_uint(call_field(call, "offset"));
    Array *staging =
        create_staging(call, array,
                       call_field(call, "size") ? object_uint(call_field(call, "size"))
                                                : array->size - smaller(offset, array->size));
    if (!staging) {
        return false;
    }
    Operation *operation = operation_create(call, array, reply_with_data);
    prepare_copy(operation, staging, offset, true);
    job_enqueue(operation->job);
    return true;
}

static void reply_with_mirror(Operation *operation)
{
    Container map = encode_map(call_result(operation->call));
    encode_uint(map_entry(&map, "size"), operation->host->size);
    reply_with_memory(operation, &map, operation->host);
}

bool method_array_map(Call *call)
{
    Array *array = find_resident(call, false);
    Array *mirror =
        array ? array_create_bytes(&call_owner(call)->shared, array->size, &call->error) : NULL;
    if (!mirror) {
        return false;
    }
    array->mirror = array_retain(mirror);
    array->mirror_is_writable = object_is_true(call_field(call, "writable"));
    Operation *operation = operation_create(call, array, reply_with_mirror);
    prepare_copy(operation, mirror, 0, true);
    job_enqueue(operation->job);
    return true;
}

bool method_array_unmap(Call *call)
{
    Array *array = find_resident(call, true);
    if (!array) {
        return false;
    }
    Array *mirror = array->mirror;
    array->mirror = NULL;
    if (array->mirror_is_writable) {
        Operation *operation = operation_create(call, array, finish);
        prepare_copy(operation, mirror, 0, false);
        job_enqueue(operation->job);
    } else {
        array_release(mirror);
        call_reply(call);
    }
    return true;
}
