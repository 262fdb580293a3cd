/* A lane is a stream. Host memory is used in place where that is faster than two copies, and is
 * otherwise staged in device memory for the length of the job. */
#include "daemon/backends/cuda/device.h"

#include "daemon/support/memory.h"
#include "proto/list.h"

/* Every access in place crosses the bus, so it pays only while there are few of them. */
#define LARGEST_IN_PLACE (16 * KIB)
#define MOST_THREADS_IN_PLACE 4096

#define KEPT_STAGING_MEMORY (512 * MIB)

typedef enum Mark {
    MARK_UPLOAD,
    MARK_RUN,
    MARK_DOWNLOAD,
    MARK_END,
    MARK_COUNT
} Mark;

/* The events of one work. They are reused, since making one costs as much as a launch. */
typedef struct Marks {
    ListNode node;
    void *events[MARK_COUNT];
    bool uploads;
    bool downloads;
} Marks;

typedef struct Lane {
    const CudaDevice *device;
    void *stream;
    List spare_marks;
} Lane;

typedef struct Submission {
    const Lane *lane;
    Work *work;
    Marks *marks;
    uint64_t *addresses; /* of the regions, for kernels */
} Submission;

void *cuda_lane_open(void *device, Error *error)
{
    void *stream;
    void *pool;
    uint64_t threshold = KEPT_STAGING_MEMORY;
    cuda_use(device);
    if (!cuda_check(cuda.stream_create(&stream, CUDA_STREAM_NON_BLOCKING), "create a stream",
                    error) ||
        !cuda_check(cuda.device_pool(&pool, ((CudaDevice *)device)->handle), "use the memory pool",
                    error)) {
        return NULL;
    }
    cuda.pool_set(pool, CUDA_POOL_RELEASE_THRESHOLD, &threshold);
    Lane *lane = NEW(Lane);
    *lane = (Lane){.device = device, .stream = stream};
    return lane;
}

/* Keeps the first failure. */
static bool succeeded(const Submission *submission, CudaResult result, const char *action)
{
    return !submission->work->error.code && cuda_check(result, action, &submission->work->error);
}

static void record(const Submission *submission, Mark mark)
{
    void **event = &submission->marks->events[mark];
    CudaResult result = *event ? CUDA_OK : cuda.event_create(event, 0);
    succeeded(submission, result ? result : cuda.event_record(*event, submission->lane->stream),
              "record an event");
}

/* Where copies find the region. The driver also takes a plain host pointer. */
static CudaAddress home_of(const Region *region)
{
    const CudaMemory *memory = region->memory.object;
    return (memory->kind == MEMORY_HOST ? (uintptr_t)memory->host.data : memory->address) +
           region->offset;
}

static bool has_few_threads(const Work *work)
{
    uint64_t threads = 0;
    for (size_t index = 0; index < work->step_count; index++) {
        threads += smaller(volume_of(work->steps[index].grid.threads), UINT32_MAX);
    }
    return work->repeat == 1 && threads <= MOST_THREADS_IN_PLACE;
}

static bool is_staged(const Work *work, const Region *region)
{
    const CudaMemory *memory = region->memory.object;
    if (memory->kind == MEMORY_DEVICE) {
        return false;
    }
    bool is_small = region->size <= LARGEST_IN_PLACE && has_few_threads(work);
    return !memory->address || !(is_small || (region->flags & REGION_STREAMED));
}

static void place_region(const Submission *submission, size_t index)
{
    const Region *region = &submission->work->regions[index];
    void *stream = submission->lane->stream;
    if (!is_staged(submission->work, region)) {
        submission->addresses[index] =
            ((CudaMemory *)region->memory.object)->address + region->offset;
        return;
    }
    if (!submission->marks->uploads) {
        record(submission, MARK_UPLOAD);
    }
    submission->marks->uploads = true;
    CudaAddress copy = 0;
    if (succeeded(submission, cuda.allocate(&copy, larger(region->size, REGION_ALIGNMENT), stream),
                  "allocate device memory for an array") &&
        (region->flags & REGION_READ) && region->size > 0) {
        succeeded(submission, cuda.copy(copy, home_of(region), region->size, stream),
                  "copy to the device");
    }
    submission->addresses[index] = copy;
}

static void return_region(const Submission *submission, size_t index)
{
    const Region *region = &submission->work->regions[index];
    CudaAddress copy = submission->addresses[index];
    if (!copy || !is_staged(submission->work, region)) {
        return;
    }
    if ((region->flags & REGION_WRITTEN) && region->size > 0 && !submission->work->error.code) {
        submission->marks->downloads = true;
        succeeded(submission,
                  cuda.copy(home_of(region), copy, region->size, submission->lane->stream),
                  "copy from the device");
    }
    cuda.free(copy, submission->lane->stream);
}

/* CUDA allows fewer blocks along an axis than Metal does, so a grid may take several launches. */
static void launch_from_axis(const Submission *submission, const CudaPipeline *pipeline,
                             Launch *launch, unsigned blocks[3], size_t axis)
{
    static const uint64_t most_blocks[3] = {INT32_MAX, UINT16_MAX, UINT16_MAX};
    LaunchGeometry *geometry = &launch->geometry;
    if (axis == 3) {
        const unsigned *size = geometry->group_size;
        succeeded(submission,
                  cuda.launch(pipeline->function, blocks[0], blocks[1], blocks[2], size[0], size[1],
                              size[2], launch->threadgroup_bytes, submission->lane->stream,
                              (void *[]){launch}, NULL),
                  "launch the kernel");
        return;
    }
    for (uint64_t first = 0; first < geometry->groups[axis] && !submission->work->error.code;
         first += most_blocks[axis]) {
        geometry->first_group[axis] = (unsigned)first;
        blocks[axis] = (unsigned)smaller(geometry->groups[axis] - first, most_blocks[axis]);
        launch_from_axis(submission, pipeline, launch, blocks, axis + 1);
    }
}

static CudaAddress address_of(const Submission *submission, const Binding *binding)
{
    return submission->addresses[binding->region] + binding->offset;
}

static void submit_step(const Submission *submission, const Step *step)
{
    const Binding *bindings = &submission->work->bindings[step->first_binding];
    void *stream = submission->lane->stream;
    if (step->kind == STEP_DISPATCH) {
        const CudaPipeline *pipeline = step->pipeline.object;
        Launch launch;
        launch_pack(&launch, pipeline->layout, submission->work, step, submission->addresses);
        launch_from_axis(submission, pipeline, &launch, (unsigned[3]){0}, 0);
    } else if (step->kind == STEP_COPY) {
        succeeded(submission,
                  cuda.copy(address_of(submission, &bindings[1]), address_of(submission, bindings),
                            bindings->size, stream),
                  "copy an array");
    } else {
        succeeded(submission,
                  cuda.fill(address_of(submission, bindings), 0, bindings->size, stream),
                  "zero an array");
    }
}

static void submit_work(Lane *lane, Work *work)
{
    Marks *marks = lane->spare_marks.first ? LIST_ITEM(list_shift(&lane->spare_marks), Marks, node)
                                           : NEW(Marks);
    marks->uploads = false;
    marks->downloads = false;
    work->pending = marks;
    Submission submission = {lane, work, marks, allocate(work->region_count * sizeof(uint64_t))};
    for (size_t index = 0; index < work->region_count && !work->error.code; index++) {
        place_region(&submission, index);
    }
    record(&submission, MARK_RUN);
    for (uint64_t turn = 0; !work->error.code && work_step(work, turn); turn++) {
        submit_step(&submission, work_step(work, turn));
    }
    record(&submission, MARK_DOWNLOAD);
    for (size_t index = 0; index < work->region_count; index++) {
        return_region(&submission, index);
    }
    if (marks->downloads) {
        record(&submission, MARK_END);
    }
    free(submission.addresses);
}

void cuda_lane_submit(void *lane, Work *const *works, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        submit_work(lane, works[index]);
    }
}

static CudaResult query_end(const Marks *marks)
{
    return cuda.event_query(marks->events[marks->downloads ? MARK_END : MARK_DOWNLOAD]);
}

static uint64_t time_after(const Marks *marks, Mark mark)
{
    float milliseconds = 0;
    cuda.event_elapsed(&milliseconds, marks->events[mark], marks->events[mark + 1]);
    return (uint64_t)((double)milliseconds * 1e6);
}

bool cuda_lane_poll(void *lane, Work *work)
{
    Marks *marks = work->pending;
    CudaResult result = query_end(marks);
    if (result == CUDA_NOT_READY) {
        return false;
    }
    if (work->error.code != ERROR_KERNEL_FAULT) {
        cuda_check(result, "finish the job", &work->error);
    }
    work->device_lost = result != CUDA_OK || work->error.code == ERROR_KERNEL_FAULT;
    if (!work->error.code) {
        work->run_ns = time_after(marks, MARK_RUN);
        work->transfer_ns = (marks->uploads ? time_after(marks, MARK_UPLOAD) : 0) +
                            (marks->downloads ? time_after(marks, MARK_DOWNLOAD) : 0);
    }
    list_append(&((Lane *)lane)->spare_marks, &marks->node);
    return true;
}

/* The driver's own wait either spins or makes every event dearer. Naps that grow with the time
 * already waited add about 3% to a job, and at most a millisecond. */
void cuda_lane_wait(void *lane, const Work *work)
{
    cuda_use(((Lane *)lane)->device);
    uint64_t start = monotonic_ns();
    while (query_end(work->pending) == CUDA_NOT_READY) {
        uint64_t nap = smaller((monotonic_ns() - start) / 16 + 1000, 1000000);
        nanosleep(&(struct timespec){.tv_nsec = (long)nap}, NULL);
    }
}
