/* Host memory is used in place where that is faster than two copies, and is otherwise staged in
 * device memory for the length of the work. */
#include "daemon/backends/cuda/device.h"

/* Every access in place crosses the bus, so it pays only while there are few of them. */
#define LARGEST_IN_PLACE (16 * KIB)
#define MOST_THREADS_IN_PLACE 4096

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
        submission->addresses[index] = cuda_address_of(region);
        return;
    }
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

static bool return_region(const Submission *submission, size_t index)
{
    const Region *region = &submission->work->regions[index];
    CudaAddress copy = submission->addresses[index];
    if (!copy || !is_staged(submission->work, region)) {
        return false;
    }
    bool copies =
        (region->flags & REGION_WRITTEN) && region->size > 0 && !submission->work->error.code;
    if (copies) {
        cuda_succeeded(submission,
                       cuda.copy(home_of(region), copy, region->size, submission->stream),
                       "copy from the device");
    }
    cuda.free(copy, submission->stream);
    return copies;
}

bool cuda_needs_staging(const Work *work)
{
    bool needs = false;
    for (size_t index = 0; index < work->region_count; index++) {
        needs |= is_staged(work, &work->regions[index]);
    }
    return needs;
}

void cuda_place_regions(const Submission *submission)
{
    const Work *work = submission->work;
    for (size_t index = 0; index < work->region_count && !work->error.code; index++) {
        place_region(submission, index);
    }
}

bool cuda_return_regions(const Submission *submission)
{
    bool copies = false;
    for (size_t index = 0; index < submission->work->region_count; index++) {
        copies |= return_region(submission, index);
    }
    return copies;
}
