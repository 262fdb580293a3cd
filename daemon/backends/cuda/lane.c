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
    void *graph;
} Marks;

typedef struct Lane {
    const CudaDevice *device;
    void *stream;
    CudaAddress begun; /* of its LaneProgress; 0 if the GPU cannot write there */
    List spare_marks;
} Lane;

/* After a fault the driver answers every question with that fault, also about the works that had
 * finished. What the GPU has written to the host's memory can still be read. */
static void open_progress(Lane *lane, LaneProgress *progress)
{
    progress->is_exact =
        cuda.host_register(progress, sizeof *progress, CUDA_HOST_REGISTER_DEVICE_MAP) == CUDA_OK &&
        cuda.host_address(&lane->begun, (void *)&progress->begun, 0) == CUDA_OK &&
        cuda.stream_write(lane->stream, lane->begun, 0, 0) == CUDA_OK &&
        cuda.stream_finish(lane->stream) == CUDA_OK;
    lane->begun = progress->is_exact ? lane->begun : 0;
}

void *cuda_lane_open(void *device, LaneOptions options, Error *error)
{
    void *stream;
    void *pool;
    int least = 0;
    int greatest = 0;
    cuda_use(device);
    cuda.stream_priorities(&least, &greatest);
    if (!cuda_check(cuda.stream_create(&stream, CUDA_STREAM_NON_BLOCKING,
                                       options.overtakes ? greatest : least),
                    "create a stream", error) ||
        !cuda_check(cuda.device_pool(&pool, ((CudaDevice *)device)->handle), "use the memory pool",
                    error)) {
        return NULL;
    }
    cuda.pool_set(pool, CUDA_POOL_RELEASE_THRESHOLD, &(uint64_t){KEPT_STAGING_MEMORY});
    cuda.pool_set(pool, CUDA_POOL_MAY_MAKE_STREAMS_WAIT, &(int){0});
    Lane *lane = NEW(Lane);
    *lane = (Lane){.device = device, .stream = stream};
    open_progress(lane, options.progress);
    return lane;
}

static Marks *marks_of(const Submission *submission)
{
    return submission->work->pending;
}

static void record(const Submission *submission, Mark mark)
{
    void **event = &marks_of(submission)->events[mark];
    CudaResult result = *event ? CUDA_OK : cuda.event_create(event, 0);
    cuda_succeeded(submission, result ? result : cuda.event_record(*event, submission->stream),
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
    return work->rounds.count == 1 && threads <= MOST_THREADS_IN_PLACE;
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
    void *stream = submission->stream;
    if (!is_staged(submission->work, region)) {
        submission->addresses[index] =
            ((CudaMemory *)region->memory.object)->address + region->offset;
        return;
    }
    if (!marks_of(submission)->uploads) {
        record(submission, MARK_UPLOAD);
    }
    marks_of(submission)->uploads = true;
    CudaAddress copy = 0;
    if (cuda_succeeded(submission,
                       cuda.allocate(&copy, larger(region->size, REGION_ALIGNMENT), stream),
                       "allocate device memory for an array") &&
        (region->flags & REGION_READ) && region->size > 0) {
        cuda_succeeded(submission, cuda.copy(copy, home_of(region), region->size, stream),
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
        marks_of(submission)->downloads = true;
        cuda_succeeded(submission,
                       cuda.copy(home_of(region), copy, region->size, submission->stream),
                       "copy from the device");
    }
    cuda.free(copy, submission->stream);
}

static void submit_work(Lane *lane, Work *work)
{
    Marks *marks = lane->spare_marks.first ? LIST_ITEM(list_shift(&lane->spare_marks), Marks, node)
                                           : NEW(Marks);
    marks->uploads = false;
    marks->downloads = false;
    work->pending = marks;
    Submission submission = {lane->stream, work, allocate(work->region_count * sizeof(uint64_t))};
    if (lane->begun && work->is_behind_others) {
        cuda_succeeded(&submission, cuda.stream_write(lane->stream, lane->begun, work->number, 0),
                       "mark the start of a job");
    }
    for (size_t index = 0; index < work->region_count && !work->error.code; index++) {
        place_region(&submission, index);
    }
    record(&submission, MARK_RUN);
    cuda_submit_steps(&submission);
    record(&submission, MARK_DOWNLOAD);
    for (size_t index = 0; index < work->region_count; index++) {
        return_region(&submission, index);
    }
    if (marks->downloads) {
        record(&submission, MARK_END);
    }
    marks->graph = submission.graph;
    free(submission.addresses);
}

void cuda_lane_submit(void *lane, Work *const *works, size_t count)
{
    cuda_use(((Lane *)lane)->device);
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
    if (marks->graph && !work->device_lost) {
        cuda.prepared_destroy(marks->graph);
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
