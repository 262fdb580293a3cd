/* A lane is a command queue. The works of one submit share a command buffer. Metal has no
 * priorities for queues: it shares the GPU between the two. */
#include "daemon/backends/metal/encoder.h"

#include "daemon/support/embedded.h"
#include "daemon/support/memory.h"

#include <unistd.h>

#define LONGEST_PROBE_SECONDS 10.0

typedef struct Lane {
    MetalDevice *device;
    Id queue;
    MetalPipeline *byte_copier;
    MetalPipeline *channel_copier; /* built when it is first needed */
    Id latest;                     /* the newest command buffer, retained */
} Lane;

/* A command buffer, which each of its works holds until it has been polled. */
typedef struct Batch {
    Id commands;
    size_t work_count;
    size_t unpolled;
} Batch;

static bool has_ended(Id commands)
{
    return send_commands_status(commands) >= STATUS_COMPLETED;
}

static Encoder begin_commands(const Lane *lane)
{
    Id commands = send_queue_commands(lane->queue);
    return (Encoder){.gpu = lane->device->gpu,
                     .channel_copier = lane->channel_copier ? lane->channel_copier->state : NULL,
                     .commands = commands,
                     .byte_copier = lane->byte_copier->state,
                     .failed = !commands};
}

static bool wait_for_probe(const Lane *lane, Id commands, Error *error)
{
    double seconds = lane->device->settings->compile_timeout < LONGEST_PROBE_SECONDS
                         ? lane->device->settings->compile_timeout
                         : LONGEST_PROBE_SECONDS;
    uint64_t deadline = monotonic_ns() + (uint64_t)(seconds * 1e9);
    while (!has_ended(commands) && monotonic_ns() < deadline) {
        usleep(200);
    }
    if (!has_ended(commands)) {
        return FAIL(error, ERROR_NO_DEVICE,
                    "GPU unresponsive: a trivial kernel did not finish in %g s; if it stays so, "
                    "restart the Mac",
                    seconds);
    }
    if (send_commands_status(commands) == STATUS_COMPLETED) {
        return true;
    }
    metal_set_error(error, ERROR_NO_DEVICE, send_commands_failure(commands));
    error_prefix(error, "GPU unresponsive: a trivial kernel failed: ");
    return false;
}

/* Killing a process does not always free an Apple GPU, so each new worker finds out for itself. */
static bool probe(const Lane *lane, Error *error)
{
    static const char pattern[] = "probe";
    Id buffer = send_gpu_new_buffer(lane->device->gpu, 2 * sizeof pattern, STORAGE_SHARED);
    char *bytes = send_buffer_contents(buffer);
    if (!bytes) {
        return FAIL(error, ERROR_NO_DEVICE, "Metal cannot allocate a buffer");
    }
    memcpy(bytes, pattern, sizeof pattern);
    Encoder encoder = begin_commands(lane);
    encoder_add_byte_copy(&encoder, (BufferPlace){buffer, 0}, (BufferPlace){buffer, sizeof pattern},
                          sizeof pattern);
    encoder_finish(&encoder);
    send_commands_commit(encoder.commands);
    bool works = wait_for_probe(lane, encoder.commands, error) &&
                 (memcmp(bytes + sizeof pattern, pattern, sizeof pattern) == 0 ||
                  FAIL(error, ERROR_NO_DEVICE, "a trivial kernel gave a wrong result"));
    send_object_release(buffer);
    return works;
}

static MetalPipeline *build_own_kernel(void *device, const char *file, const char *kernel,
                                       Error *error)
{
    Buffer source = {0};
    PipelineReport report = {0};
    embedded_append(&source, file);
    void *library = metal_library_open(device, text_of_buffer(&source), false);
    MetalPipeline *pipeline =
        metal_pipeline_create(library, &(PipelineRequest){.kernel = kernel}, &report, error);
    metal_library_close(library);
    signature_free(&report.signature);
    buffer_free(&source);
    return pipeline;
}

/* After a failure the worker exits, so Metal's objects are not released. */
void *metal_lane_open(void *device, LaneOptions options, Error *error)
{
    Lane *lane = NEW(Lane);
    void *pool = objc.pool_push();
    *lane =
        (Lane){.device = device,
               .queue = send_gpu_new_queue(((MetalDevice *)device)->gpu),
               .byte_copier = build_own_kernel(device, "copy_bytes.metal", "copy_bytes", error)};
    bool is_ready = lane->byte_copier &&
                    (lane->queue || FAIL(error, ERROR_NO_DEVICE, "Metal gave no command queue")) &&
                    (options.overtakes || probe(lane, error));
    objc.pool_pop(pool);
    if (!is_ready) {
        free(lane);
    }
    return is_ready ? lane : NULL;
}

static void prepare_work(Lane *lane, Work *work)
{
    if (encoder_check_work(lane->device, work, &work->error) && !lane->channel_copier &&
        encoder_needs_channel_copier(work)) {
        lane->channel_copier =
            build_own_kernel(lane->device, "copy_channels.metal", "copy_channels", &work->error);
    }
}

static void commit_batch(Lane *lane, Work *const *works, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        prepare_work(lane, works[index]);
    }
    Encoder encoder = begin_commands(lane);
    for (size_t index = 0; index < count; index++) {
        if (!works[index]->error.code) {
            encoder_add_work(&encoder, works[index]);
        }
    }
    encoder_finish(&encoder);
    send_commands_commit(encoder.commands);
    send_object_release(lane->latest);
    lane->latest = send_object_retain(encoder.commands);
    Batch *batch = NEW(Batch);
    *batch = (Batch){send_object_retain(encoder.commands), count, count};
    for (size_t index = 0; index < count; index++) {
        works[index]->pending = batch;
        works[index]->device_lost = encoder.failed;
    }
}

static bool needs_copying(const Work *work)
{
    bool needs = false;
    for (size_t index = 0; index < work->region_count; index++) {
        needs |= ((MetalMemory *)work->regions[index].memory.object)->copy != NULL;
    }
    return needs;
}

static void copy_regions(Work *work, bool to_device)
{
    uint64_t start = monotonic_ns();
    for (const Region *region = work->regions; region < work->regions + work->region_count;
         region++) {
        const MetalMemory *memory = region->memory.object;
        /* What is only written goes in too, since a copy step may write just a part. */
        if (memory->copy && (to_device || (region->flags & REGION_WRITTEN))) {
            memcpy((to_device ? memory->copy : memory->host.data) + region->offset,
                   (to_device ? memory->host.data : memory->copy) + region->offset, region->size);
        }
    }
    work->transfer_ns += monotonic_ns() - start;
}

/* The copies must come after the works before it and before those after it, so it runs alone. */
static void run_with_copies(Lane *lane, Work *work)
{
    send_commands_wait(lane->latest);
    copy_regions(work, true);
    commit_batch(lane, &work, 1);
    send_commands_wait(lane->latest);
    if (!work->error.code && send_commands_status(lane->latest) == STATUS_COMPLETED) {
        copy_regions(work, false);
    }
}

size_t metal_lane_submit(void *lane, Work *const *works, size_t count)
{
    void *pool = objc.pool_push();
    for (size_t first = 0; first < count;) {
        size_t end = first;
        while (end < count && !needs_copying(works[end])) {
            end++;
        }
        if (end > first) {
            commit_batch(lane, works + first, end - first);
        } else {
            run_with_copies(lane, works[end++]);
        }
        first = end;
    }
    objc.pool_pop(pool);
    return count;
}

static void read_outcome(const Batch *batch, Work *work)
{
    if (work->device_lost) {
        error_set(&work->error, ERROR_KERNEL_FAULT, "Metal gave no command buffer or encoder");
    } else if (send_commands_status(batch->commands) == STATUS_ERROR) {
        /* After some errors Metal ignores all that the process sends, so every one gets a new
         * worker. */
        metal_set_error(&work->error, ERROR_KERNEL_FAULT, send_commands_failure(batch->commands));
        work->device_lost = true;
    } else {
        /* Metal times only whole command buffers. */
        Seconds seconds =
            send_commands_end_time(batch->commands) - send_commands_start_time(batch->commands);
        work->run_ns = seconds > 0 ? (uint64_t)(seconds * 1e9) / batch->work_count : 0;
    }
}

bool metal_lane_poll(void *lane, Work *work)
{
    (void)lane;
    Batch *batch = work->pending;
    void *pool = objc.pool_push();
    bool is_finished = work->device_lost || has_ended(batch->commands);
    if (is_finished) {
        read_outcome(batch, work);
    }
    if (is_finished && --batch->unpolled == 0) {
        send_object_release(batch->commands);
        free(batch);
    }
    objc.pool_pop(pool);
    return is_finished;
}

void metal_lane_wait(void *lane, const Work *work)
{
    (void)lane;
    void *pool = objc.pool_push();
    send_commands_wait(((const Batch *)work->pending)->commands);
    objc.pool_pop(pool);
}
