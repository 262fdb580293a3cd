/* Puts a work's steps into a stream. Many rounds go as a graph of some of them that is launched
 * again and again, which costs the host and the GPU much less than a launch for each step. */
#include "daemon/backends/cuda/device.h"

#include "daemon/backends/cuda/cublas.h"
#include "daemon/backends/cuda/recording.h"
#include "daemon/support/memory.h"

/* Each step of a graph costs about ten launches to prepare. */
#define STEPS_IN_A_GRAPH 48
#define FEWEST_GRAPH_LAUNCHES 16

/* A graph's arguments are fixed, so its kernels read the round's number from one of these. */
typedef struct RoundNumber {
    uint64_t as_dtype[DTYPE_COUNT];
} RoundNumber;

/* CUDA allows fewer blocks along an axis than Metal does, so a grid may take several launches. */
static const uint64_t most_blocks[3] = {INT32_MAX, UINT16_MAX, UINT16_MAX};

static void *choose_entry(const CudaPipeline *pipeline, const Launch *launch)
{
    const LaunchGeometry *geometry = &launch->geometry;
    bool is_plain = pipeline->plain_function && !geometry->has_smaller_groups &&
                    !launch->reads_values_from_memory &&
                    !(pipeline->is_flat && geometry->group_size[1] * geometry->group_size[2] > 1);
    for (size_t axis = 0; axis < 3; axis++) {
        is_plain &= geometry->groups[axis] <= most_blocks[axis];
    }
    return is_plain ? pipeline->plain_function : pipeline->function;
}

static void launch_from_axis(const Submission *submission, void *entry, Launch *launch,
                             unsigned blocks[3], size_t axis)
{
    LaunchGeometry *geometry = &launch->geometry;
    if (axis == 3) {
        const unsigned *size = geometry->group_size;
        cuda_succeeded(submission,
                       cuda.launch(entry, blocks[0], blocks[1], blocks[2], size[0], size[1],
                                   size[2], launch->threadgroup_bytes, submission->stream,
                                   (void *[]){launch}, NULL),
                       "launch the kernel");
        return;
    }
    for (uint64_t first = 0; first < geometry->groups[axis] && !submission->work->error.code;
         first += most_blocks[axis]) {
        geometry->first_group[axis] = (unsigned)first;
        blocks[axis] = (unsigned)smaller(geometry->groups[axis] - first, most_blocks[axis]);
        launch_from_axis(submission, entry, launch, blocks, axis + 1);
    }
}

static CudaAddress address_of(const Submission *submission, const Binding *binding)
{
    return submission->addresses[binding->region] + binding->offset;
}

/* With fills, which carry their value: a copy in a graph would read the host's memory much later.
 */
static void link_regions(const Submission *submission, const Binding *bindings, Links links)
{
    for (const Binding *target = links.begin; target < links.end; target++) {
        const Binding *holder = &bindings[target->link.holder];
        CudaAddress address = address_of(submission, target);
        for (size_t word = 0; holder->kind == BINDING_REGION && word < 2; word++) {
            CudaAddress place =
                address_of(submission, holder) + target->link.offset + word * sizeof(uint32_t);
            cuda_succeeded(
                submission,
                cuda.fill_words(place, (uint32_t)(address >> 32 * word), 1, submission->stream),
                "write a struct's pointer");
        }
    }
}

/* `round_number` is the address of a RoundNumber, or 0 to pass the number itself. */
static void dispatch(const Submission *submission, const Step *step, CudaAddress round_number)
{
    if (step->call == CALL_MATMUL && cublas_multiply(submission, step)) {
        return;
    }
    const CudaPipeline *pipeline = step->pipeline.object;
    const Binding *bindings = &submission->work->bindings[step->first_binding];
    Launch launch;
    launch_pack(&launch, pipeline->layout, submission->work, step, submission->addresses);
    link_regions(submission, bindings,
                 step_links(submission->work, step, pipeline->layout.slot_count));
    for (size_t slot = 0; round_number && slot < step->binding_count; slot++) {
        if (bindings[slot].counter != DTYPE_RAW) {
            launch_point_slot(&launch, pipeline->layout, slot,
                              round_number + bindings[slot].counter * sizeof(uint64_t));
        }
    }
    launch_from_axis(submission, choose_entry(pipeline, &launch), &launch, (unsigned[3]){0}, 0);
}

static void submit_step(const Submission *submission, const Step *step, CudaAddress round_number)
{
    const Binding *bindings = &submission->work->bindings[step->first_binding];
    void *stream = submission->stream;
    if (step->kind == STEP_DISPATCH) {
        dispatch(submission, step, round_number);
    } else if (step->kind == STEP_COPY) {
        cuda_succeeded(submission,
                       cuda.copy(address_of(submission, &bindings[1]),
                                 address_of(submission, bindings), bindings->size, stream),
                       "copy an array");
    } else {
        cuda_succeeded(submission,
                       cuda.fill(address_of(submission, bindings), 0, bindings->size, stream),
                       "zero an array");
    }
}

static bool counts_rounds(const Work *work)
{
    bool counts = false;
    for (const Step *step = work->steps; step < work->steps + work->step_count; step++) {
        for (size_t slot = 0; slot < step->binding_count; slot++) {
            counts |= work->bindings[step->first_binding + slot].counter != DTYPE_RAW;
        }
    }
    return counts;
}

static void record_graph(Submission *submission, uint64_t rounds, CudaAddress numbers)
{
    Work *work = submission->work;
    uint64_t length = work->rounds.end - work->rounds.first;
    void *graph = NULL;
    if (!cuda_succeeded(submission, cuda.capture_begin(submission->stream, CUDA_CAPTURE_RELAXED),
                        "begin a graph")) {
        return;
    }
    for (uint64_t turn = 0; turn < rounds * length && !work->error.code; turn++) {
        submit_step(submission, work_next_step(work),
                    numbers ? numbers + turn / length * sizeof(RoundNumber) : 0);
    }
    if (cuda_succeeded(submission, cuda.capture_end(submission->stream, &graph), "end a graph")) {
        cuda_succeeded(submission, cuda.graph_prepare(&submission->graph, graph, 0),
                       "prepare a graph");
    }
    if (graph) {
        cuda.graph_destroy(graph);
    }
}

/* Nothing runs while it is recorded, so after a failure the rounds can go one by one instead. */
static bool try_to_record_graph(Submission *submission, uint64_t rounds, CudaAddress numbers)
{
    Work *work = submission->work;
    if (!cuda_try_to_begin_recording()) {
        return false;
    }
    record_graph(submission, rounds, numbers);
    cuda_end_recording();
    bool is_recorded = !work->error.code;
    if (!is_recorded && work->error.code != ERROR_KERNEL_FAULT) {
        error_clear(&work->error);
        work_restart_rounds(work);
    }
    return is_recorded;
}

/* The driver has read ordinary memory by the time that the call returns. */
static void send_numbers(const Submission *submission, uint64_t first, uint64_t count,
                         CudaAddress target)
{
    RoundNumber *numbers = allocate(count * sizeof *numbers);
    for (uint64_t round = 0; round < count; round++) {
        for (Dtype dtype = DTYPE_INT8; dtype < DTYPE_FLOAT64; dtype++) {
            number_store((Number){.class = CLASS_UNSIGNED, .natural = first + round}, dtype,
                         &numbers[round].as_dtype[dtype]);
        }
    }
    cuda_succeeded(
        submission,
        cuda.copy(target, (uintptr_t)numbers, count * sizeof *numbers, submission->stream),
        "copy to the device");
    free(numbers);
}

/* From the first round on. It leaves those that do not fill a graph. */
static void submit_rounds_as_graph(Submission *submission)
{
    Work *work = submission->work;
    uint64_t rounds =
        round_up(divide_up(STEPS_IN_A_GRAPH, work->rounds.end - work->rounds.first), SWAP_PERIOD);
    uint64_t launches = work->rounds.count / rounds;
    CudaAddress numbers = 0;
    if (launches < FEWEST_GRAPH_LAUNCHES ||
        (counts_rounds(work) &&
         !cuda_succeeded(submission,
                         cuda.allocate(&numbers, rounds * sizeof(RoundNumber), submission->stream),
                         "allocate device memory"))) {
        return;
    }
    bool is_recorded = try_to_record_graph(submission, rounds, numbers);
    for (uint64_t launch = 0; is_recorded && launch < launches && !work->error.code; launch++) {
        if (numbers) {
            send_numbers(submission, launch * rounds, rounds, numbers);
        }
        cuda_succeeded(submission, cuda.prepared_launch(submission->graph, submission->stream),
                       "launch a graph");
        work_skip_rounds(work, launch > 0 ? rounds : 0);
    }
    if (numbers) {
        cuda.free(numbers, submission->stream);
    }
}

void cuda_submit_steps(Submission *submission)
{
    Work *work = submission->work;
    cublas_prepare(submission);
    while (!work->error.code && work->next_step < work->rounds.first) {
        submit_step(submission, work_next_step(work), 0);
    }
    if (!work->error.code && work->rounds.count > 1 && work->rounds.first < work->rounds.end) {
        submit_rounds_as_graph(submission);
    }
    for (const Step *step; !work->error.code && (step = work_next_step(work));) {
        submit_step(submission, step, 0);
    }
}
