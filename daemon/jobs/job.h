/*
 * A job: steps over counted arrays, for one device. A kernel's run, a built-in, a command list and
 * a copy to or from a resident array are all this. On the loop's thread.
 *
 * Its maker creates it, takes its place on its arrays at once, adds steps when it can, and then
 * either enqueues or finishes it. It ends exactly once, in `on_finished`, and stays valid until
 * the maker frees it.
 */
#pragma once

#include "daemon/jobs/owner.h"
#include "daemon/worker/link.h"

/* A reason for job_cancel. */
#define DAEMON_STOPPED "the daemon stopped"

typedef enum JobPhase {
    JOB_PREPARING, /* its maker has it */
    JOB_BLOCKED,   /* behind other jobs on one of its arrays */
    JOB_READY,
    JOB_HELD, /* for the offences of its kernel or its client */
    JOB_IN_FLIGHT,
    JOB_FINISHED
} JobPhase;

typedef enum UseState {
    USE_WAITING,
    USE_GRANTED,
    USE_PASSED
} UseState;

struct Use {
    ListNode node;
    Job *job;
    Array *array;
    uint32_t region;    /* its index in the job */
    uint32_t successor; /* as in Region */
    uint32_t flags;     /* of RegionFlag; what the steps do with it */
    ByteRange touched;
    ByteRange written;
    ByteRange overwritten; /* wholly, whatever it held */
    bool writes;           /* for ordering: assumed until the job is enqueued */
    UseState state;
};

/* Each is given the job's context. */
typedef struct JobEvents {
    void (*on_finished)(void *context);
    /* It was cancelled while it was being prepared or in flight, and ends later. May be NULL. */
    void (*on_cancelled)(void *context);
    /* It is being prepared again: put back what its inline arrays held, and enqueue it. May be
     * NULL. */
    void (*on_replay)(void *context);
} JobEvents;

struct Job {
    ListNode owner_node;
    ListNode queue_node;
    Owner *owner;
    Device *device;
    JobPhase phase;
    Priority priority;
    double timeout;    /* seconds of running */
    uint64_t number;   /* in the history, or 0 */
    const char *label; /* names it in errors; the maker's */
    bool is_checked;
    bool accepts_damage;
    const JobEvents *events;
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
    Rounds rounds; /* until job_end_rounds, they take in every step that is added */
    bool rounds_have_ended;

    LaneIndex lane;
    Priority charged_priority;
    uint64_t expected_ns;
    unsigned replays;
    bool needs_restoring;
    const char *cancelled_for; /* the reason, once it is cancelled */

    Error error;
    uint64_t run_ns;
    uint64_t transfer_ns;
};

Job *job_create(Owner *owner, Device *device, const JobEvents *events, void *context);
void job_free(Job *job);

/* Takes a reference and a place in the array's order, once for each array. */
Use *job_take_place(Job *job, Array *array);

/* Says what the steps that are added next do with the array. `flags` add up, but an array that is
 * used twice is not streamed, and what the job has itself overwritten is no input. */
Binding job_use(Job *job, Array *array, uint32_t flags);
Binding job_use_part(Job *job, Array *array, ByteRange part, uint32_t flags);

/* Room for `size` bytes, which job_value finds again. */
Binding job_add_value(Job *job, size_t size);

static inline char *job_value(const Job *job, Binding binding)
{
    return job->values.data + binding.offset;
}

/* The job holds the result. */
Pipeline *job_need_pipeline(Job *job, PipelineSpec spec);

/* Steps that have nothing to do are left out. */
void job_add_dispatch(Job *job, const Pipeline *pipeline, Grid grid, const Binding *bindings,
                      size_t count);
void job_add_copy(Job *job, Binding source, Binding target);

/* These run once, before the rounds. */
void job_add_first_copy(Job *job, Binding source, Binding target);
void job_add_first_fill(Job *job, Binding target);

/* The steps that are added after the first call are repeated, and those after the second are not.
 */
void job_begin_rounds(Job *job);
void job_end_rounds(Job *job);

/* Its pipelines must be built. It may end before this returns. */
void job_enqueue(Job *job);

/* Ends it with whatever is in `job->error`. */
void job_finish(Job *job);

/* Ends it if it waits in a queue. One that is being prepared ends when it is enqueued, and one in
 * flight runs on. `reason` lasts for ever. */
void job_cancel(Job *job, const char *reason);

/* Whether it can start again from the inputs that it had. */
bool job_is_replayable(const Job *job);

/* The bytes of the arrays that last only as long as it does. */
uint64_t job_own_memory(const Job *job);

/* Those of all its dispatches, in all rounds. */
double job_count_threads(const Job *job);

/* For the worker: see RecordHeader. */
void job_write_record(const Job *job, Buffer *record);
