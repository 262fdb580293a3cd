/*
 * A job: steps over counted arrays, for one device. A kernel's run, a built-in and a copy to or
 * from a resident array are all this. On the loop's thread.
 *
 * Its maker creates it, takes its place on its arrays at once, adds steps when it can, and then
 * either enqueues or finishes it. It ends exactly once, in `on_finished`, and stays valid until
 * the maker frees it.
 */
#pragma once

#include "daemon/backends/work.h"
#include "daemon/jobs/owner.h"
#include "daemon/jobs/pipeline.h"

typedef enum Priority {
    PRIORITY_LOW,
    PRIORITY_NORMAL,
    PRIORITY_HIGH,
    PRIORITY_COUNT
} Priority;

typedef enum JobPhase {
    JOB_PREPARING,
    JOB_BLOCKED, /* behind other jobs on one of its arrays */
    JOB_READY,
    JOB_REPLAYING, /* its worker died, and it goes to the next before any other */
    JOB_IN_FLIGHT,
    JOB_FINISHED
} JobPhase;

typedef struct Job Job;

typedef enum UseState {
    USE_WAITING,
    USE_GRANTED,
    USE_PASSED
} UseState;

struct Use {
    ListNode node;
    Job *job;
    Array *array;
    uint32_t flags; /* of RegionFlag; what the steps do with it */
    bool writes;    /* for ordering: assumed until the job is enqueued */
    UseState state;
};

struct Job {
    ListNode owner_node;
    ListNode queue_node;
    Owner *owner;
    Device *device;
    JobPhase phase;
    Priority priority;
    double timeout;    /* seconds of running */
    const char *label; /* names it in errors; the maker's */
    void (*on_finished)(void *context);
    void *context;

    Use **uses;
    size_t use_count;
    size_t waiting_uses;
    Pipeline **pipelines;
    size_t pipeline_count;
    Step *steps;
    size_t step_count;
    Binding *bindings;
    size_t binding_count;
    Buffer values;
    size_t first_repeated;
    uint64_t repeat;

    unsigned replays;
    Error error;
    uint64_t run_ns;
    uint64_t transfer_ns;
};

Job *job_create(Owner *owner, Device *device, void (*on_finished)(void *context), void *context);
void job_free(Job *job);

/* Takes a reference and a place in the array's order, once for each array. `flags` add up, but
 * an array that is used twice is not streamed. The binding is of the whole array. */
Binding job_use(Job *job, Array *array, uint32_t flags);

/* Room for `size` bytes, which job_value finds again. */
Binding job_add_value(Job *job, size_t size);

static inline char *job_value(const Job *job, Binding binding)
{
    return job->values.data + binding.offset;
}

/* The job holds the result. */
Pipeline *job_need_pipeline(Job *job, const PipelineSpec *spec);

/* Steps that have nothing to do are left out. */
void job_add_dispatch(Job *job, const Pipeline *pipeline, Grid grid, const Binding *bindings,
                      size_t count);
void job_add_copy(Job *job, Binding source, Binding target);
void job_add_fill(Job *job, Binding target);

/* Its pipelines must be built. It may end before this returns. */
void job_enqueue(Job *job);

/* Ends it with whatever is in `job->error`. */
void job_finish(Job *job);

/* Ends it if it waits in a queue. One that is being prepared ends when it is enqueued, and one in
 * flight runs on. */
void job_cancel(Job *job);

/* Whether running it twice gives the same as running it once. */
bool job_is_replayable(const Job *job);

/* For the worker: see RecordHeader. */
void job_write_record(const Job *job, Buffer *record);
