#include "daemon/jobs/pipeline.h"

#include "daemon/jobs/engine.h"
#include "daemon/support/memory.h"

/* An unused pipeline weighs its source, or this if that is more: so at most 512 stay loaded. */
#define LEAST_WEIGHT (512 * KIB)
#define IDLE_BUDGET (256 * MIB)

static uint64_t weight_of(const Pipeline *pipeline)
{
    return larger(pipeline->source->size, LEAST_WEIGHT);
}

static void unlist(Pipeline *pipeline)
{
    Table *by_key = &pipeline->device->pipelines.by_key;
    if (table_get(by_key, pipeline->key.low) == pipeline) {
        table_remove(by_key, pipeline->key.low);
    }
}

static void destroy(Pipeline *pipeline)
{
    Device *device = pipeline->device;
    if (pipeline->is_loaded && device->supervisor) {
        Buffer message = {0};
        control_message(&message, CONTROL_DROP, pipeline->id);
        supervisor_send(device->supervisor, &message, -1);
    }
    unlist(pipeline);
    table_remove(&device->pipelines.by_id, pipeline->id);
    source_release(pipeline->source);
    signature_free(&pipeline->signature);
    free(pipeline->kernel);
    buffer_free(&pipeline->spec);
    buffer_free(&pipeline->kernel_names);
    error_clear(&pipeline->error);
    free(pipeline);
}

Pipeline *pipeline_retain(Pipeline *pipeline)
{
    PipelineCache *cache = &pipeline->device->pipelines;
    if (pipeline->references++ == 0) {
        list_remove(&cache->idle, &pipeline->idle_node);
        cache->idle_weight -= weight_of(pipeline);
    }
    return pipeline;
}

static void evict_down_to(PipelineCache *cache, uint64_t budget)
{
    while (cache->idle.first && cache->idle_weight > budget) {
        Pipeline *oldest = LIST_ITEM(list_shift(&cache->idle), Pipeline, idle_node);
        cache->idle_weight -= weight_of(oldest);
        destroy(oldest);
    }
}

void pipeline_release(Pipeline *pipeline)
{
    if (--pipeline->references > 0) {
        return;
    }
    PipelineCache *cache = &pipeline->device->pipelines;
    if (pipeline->state == PIPELINE_FAILED) {
        destroy(pipeline);
        return;
    }
    list_append(&cache->idle, &pipeline->idle_node);
    cache->idle_weight += weight_of(pipeline);
    evict_down_to(cache, IDLE_BUDGET);
}

/* Ends a request, and gives up the reference that it held. A failure is not remembered: its cause
 * may be a full disk or a busy machine. */
static void conclude(Pipeline *pipeline)
{
    pipeline->is_requested = false;
    pipeline->is_loaded = !pipeline->error.code;
    pipeline->state = pipeline->error.code ? PIPELINE_FAILED : PIPELINE_READY;
    if (pipeline->error.code) {
        unlist(pipeline);
    }
    waiters_wake(&pipeline->waiters);
    pipeline_release(pipeline);
}

static void send_request(Pipeline *pipeline)
{
    Supervisor *supervisor = device_supervisor(pipeline->device, &pipeline->error);
    if (!supervisor) {
        conclude(pipeline);
        return;
    }
    Buffer message = {0};
    Container map = control_message(&message, CONTROL_BUILD, pipeline->id);
    encode_bytes(map_entry(&map, "source"), pipeline->source->text, pipeline->source->size);
    buffer_append(map_entry(&map, "spec"), pipeline->spec.data, pipeline->spec.size);
    supervisor_send(supervisor, &message, -1);
}

bool pipeline_ensure_loaded(Pipeline *pipeline)
{
    if (!pipeline->is_loaded && !pipeline->is_requested && pipeline->state != PIPELINE_FAILED) {
        pipeline->is_requested = true;
        send_request(pipeline_retain(pipeline));
    }
    return pipeline->is_loaded;
}

static void write_spec(const PipelineSpec *spec, Buffer *out)
{
    Container map = encode_map(out);
    encode_bytes(map_entry(&map, "defines"), spec->defines.data, spec->defines.size);
    encode_bool(map_entry(&map, "fast_math"), spec->fast_math);
    if (spec->checks_accesses) {
        encode_bool(map_entry(&map, "check"), true);
    }
    if (spec->kernel.size > 0) {
        encode_text(map_entry(&map, "kernel"), spec->kernel);
    }
    if (spec->constants.size > 0) {
        buffer_append(map_entry(&map, "constants"), spec->constants.data, spec->constants.size);
    }
}

/* Of the source, and of all that write_spec writes. */
static Digest key_of(const PipelineSpec *spec)
{
    Digest parts[] = {spec->source->digest,
                      digest_of(spec->kernel),
                      digest_of(spec->defines),
                      digest_of(spec->constants),
                      {spec->fast_math, spec->checks_accesses}};
    return digest_of((Text){(const char *)parts, sizeof parts});
}

Pipeline *pipeline_get(Device *device, const PipelineSpec *spec)
{
    PipelineCache *cache = &device->pipelines;
    Digest key = key_of(spec);
    Pipeline *pipeline = table_get(&cache->by_key, key.low);
    if (pipeline && digest_equal(pipeline->key, key)) {
        cache->memory_hits++;
        return pipeline_retain(pipeline);
    }
    pipeline = NEW(Pipeline);
    *pipeline = (Pipeline){.references = 1,
                           .device = device,
                           .id = engine_new_id(device->engine),
                           .key = key,
                           .source = source_retain(spec->source),
                           .kernel = copy_text(spec->kernel),
                           .is_builtin = spec->is_builtin,
                           .probation = !spec->is_builtin};
    write_spec(spec, &pipeline->spec);
    table_put(&cache->by_key, key.low, pipeline);
    table_put(&cache->by_id, pipeline->id, pipeline);
    pipeline_ensure_loaded(pipeline);
    return pipeline;
}

static void read_first_build(Pipeline *pipeline, const Object *reply)
{
    const Object *kernels = object_get(reply, "kernels");
    for (size_t index = 0; index < object_count(kernels); index++) {
        buffer_printf(&pipeline->kernel_names, "%.*s%c",
                      TEXT_ARGS(object_text(object_at(kernels, index))), '\0');
    }
    if (!kernels) {
        signature_decode(object_get(reply, "signature"), &pipeline->signature, &pipeline->error);
    }
}

void pipelines_on_built(Device *device, uint64_t id, const Object *reply)
{
    PipelineCache *cache = &device->pipelines;
    Pipeline *pipeline = table_get(&cache->by_id, id);
    if (!pipeline || !pipeline->is_requested) {
        return;
    }
    pipeline->was_compiled = object_is_true(object_get(reply, "compiled"));
    pipeline->build_ns = object_uint(object_get(reply, "build_ns"));
    cache->compiles += pipeline->was_compiled;
    cache->disk_hits += !pipeline->was_compiled && object_get(reply, "signature");
    if (object_get(reply, "error")) {
        decode_error(object_get(reply, "error"), &pipeline->error);
    } else if (pipeline->state == PIPELINE_BUILDING) {
        read_first_build(pipeline, reply);
    }
    conclude(pipeline);
}

/* A copy, since concluding one changes the table. The caller frees it. */
static Pipeline **requested_pipelines(const PipelineCache *cache, size_t *count)
{
    Pipeline **requested = NULL;
    size_t cursor = 0;
    *count = 0;
    for (Pipeline *pipeline; (pipeline = table_next(&cache->by_id, &cursor));) {
        if (pipeline->is_requested) {
            *APPEND(requested, *count) = pipeline;
        }
    }
    return requested;
}

void pipelines_on_worker_exit(Device *device)
{
    size_t cursor = 0;
    for (Pipeline *pipeline; (pipeline = table_next(&device->pipelines.by_id, &cursor));) {
        pipeline->is_loaded = false;
    }
    size_t count;
    Pipeline **requested = requested_pipelines(&device->pipelines, &count);
    for (size_t index = 0; index < count; index++) {
        send_request(requested[index]);
    }
    free(requested);
}

void pipelines_fail_unfinished(Device *device, const Error *error)
{
    size_t count;
    Pipeline **requested = requested_pipelines(&device->pipelines, &count);
    for (size_t index = 0; index < count; index++) {
        error_copy(&requested[index]->error, error);
        conclude(requested[index]);
    }
    free(requested);
}

void pipelines_free(Device *device)
{
    evict_down_to(&device->pipelines, 0);
    table_free(&device->pipelines.by_key);
    table_free(&device->pipelines.by_id);
}
