/* What becomes of the jobs that were in flight when their worker died. Those that had not begun
 * simply go to the next worker. The others fail, or run again alone. */
#include "daemon/jobs/damage.h"
#include "daemon/jobs/deadline.h"
#include "daemon/jobs/engine.h"
#include "daemon/jobs/ordering.h"

#define MOST_REPLAYS 2
/* The jobs that a kernel runs alone after it was blamed for a fault. */
#define PROBATION_AFTER_FAULT 1000

typedef struct Wreck {
    const WorkerExit *ending;
    Job *jobs[LANE_COUNT * MAX_IN_FLIGHT]; /* lane by lane, oldest first */
    size_t count;
    size_t begun; /* on both lanes */
    bool was_overdue;
} Wreck;

static bool reads_what_other_writes(const Job *job, const Job *other)
{
    for (size_t own = 0; own < job->use_count; own++) {
        for (size_t index = 0; (job->uses[own]->flags & REGION_READ) && index < other->use_count;
             index++) {
            if (other->uses[index]->array == job->uses[own]->array &&
                (other->uses[index]->flags & REGION_WRITTEN)) {
                return true;
            }
        }
    }
    return false;
}

/* A later job may already have changed them. What an earlier one leaves is marked as damage. */
static bool has_intact_inputs(const Job *job, size_t later_begun)
{
    for (const ListNode *node = job->queue_node.next; later_begun > 0; later_begun--) {
        if (reads_what_other_writes(job, LIST_ITEM(node, Job, queue_node))) {
            return false;
        }
        node = node->next;
    }
    return true;
}

static void punish(Job *job, bool has_faulted)
{
    uint64_t now = monotonic_ns();
    offences_add(&job->owner->offences, now);
    for (size_t index = 0; has_faulted && index < job->pipeline_count; index++) {
        Pipeline *pipeline = job->pipelines[index];
        if (!pipeline->is_builtin) {
            pipeline->probation = PROBATION_AFTER_FAULT;
            offences_add(&pipeline->offences, now);
        }
    }
}

static void judge(const Wreck *wreck, Job *job, size_t later_begun)
{
    const Device *device = job->device;
    const WorkerExit *ending = wreck->ending;
    bool may_have_faulted = ending->kind == EXIT_FAULT;
    if (wreck->begun == 1 && device->queue.lanes[job->lane].is_overdue) {
        error_set(&job->error, ERROR_TIMEOUT, "%s ran longer than its timeout of %g s", job->label,
                  job->timeout);
        punish(job, false);
    } else if (wreck->begun == 1 && may_have_faulted) {
        error_set(&job->error, ERROR_KERNEL_FAULT, "%s crashed on %s: %s", job->label,
                  device->info.name, ending->cause);
        punish(job, true);
    } else if (device->is_closed) {
        error_set(&job->error, ERROR_INTERRUPTED, "the daemon stopped while %s ran", job->label);
    } else if (job->cancelled_for || !job_is_replayable(job) ||
               !has_intact_inputs(job, later_begun) || job->replays++ == MOST_REPLAYS) {
        error_set(&job->error, ERROR_INTERRUPTED,
                  "the worker of %s died (%s) while %s ran, which may have left its arrays half "
                  "written",
                  device->info.name,
                  wreck->was_overdue ? "a job ran past its timeout" : ending->cause, job->label);
        /* It may be the culprit, and running alone next time will tell. */
        for (size_t index = 0; index < job->pipeline_count; index++) {
            Pipeline *pipeline = job->pipelines[index];
            pipeline->probation += may_have_faulted && !pipeline->is_builtin;
        }
    }
    job->needs_restoring = job->events->on_replay != NULL;
    /* Also for one that is to run again, since it may yet be cancelled. */
    damage_mark(job);
}

/* A GPU may still be running what a dead process gave it, so that memory is not used again. */
static void retire_written_slabs(const Job *job)
{
    for (size_t index = 0; index < job->use_count; index++) {
        if (job->uses[index]->flags & REGION_WRITTEN) {
            slab_retire(job->uses[index]->array->block.slab);
        }
    }
}

static void judge_lane(Wreck *wreck, const QueueLane *lane)
{
    size_t begun = wreck->ending->begun[lane->index];
    LIST_EACH(node, &lane->in_flight) {
        Job *job = LIST_ITEM(node, Job, queue_node);
        bool was_running = begun > 0;
        wreck->jobs[wreck->count++] = job;
        if (was_running) {
            judge(wreck, job, --begun);
        }
        if (job->error.code && job->device->info.is_gpu) {
            retire_written_slabs(job);
        }
        bool is_to_blame =
            job->error.code == ERROR_TIMEOUT || job->error.code == ERROR_KERNEL_FAULT;
        fairness_settle(job, is_to_blame ? monotonic_ns() - lane->busy_since_ns : 0);
    }
}

static void return_to_queue(const Wreck *wreck)
{
    for (size_t index = wreck->count; index > 0; index--) {
        Job *job = wreck->jobs[index - 1];
        queue_remove(job);
        job->phase = JOB_READY;
        fairness_add(job, true);
    }
    for (size_t index = 0; index < wreck->count; index++) {
        for (size_t use = 0; use < wreck->jobs[index]->use_count; use++) {
            ordering_off_lane(wreck->jobs[index]->uses[use]);
        }
    }
}

/* Which of its jobs it was may never come out, but whose it was is known. */
static void punish_only_client(const Wreck *wreck)
{
    Owner *only = NULL;
    for (size_t index = 0; index < wreck->count; index++) {
        const Job *job = wreck->jobs[index];
        if (job->error.code == ERROR_INTERRUPTED && (!only || only == job->owner)) {
            only = job->owner;
        } else if (index < wreck->begun) {
            return;
        }
    }
    if (only && (wreck->was_overdue || wreck->ending->kind == EXIT_FAULT)) {
        offences_add(&only->offences, monotonic_ns());
    }
}

void queue_on_worker_exit(Device *device, const WorkerExit *ending)
{
    QueueLane *lanes = device->queue.lanes;
    Wreck wreck = {ending, .begun = ending->begun[LANE_ORDINARY] + ending->begun[LANE_EXPRESS],
                   .was_overdue =
                       lanes[LANE_ORDINARY].is_overdue || lanes[LANE_EXPRESS].is_overdue};
    for (LaneIndex index = 0; index < LANE_COUNT; index++) {
        judge_lane(&wreck, &lanes[index]);
    }
    if (ending->begun[LANE_EXPRESS] == 0) {
        punish_only_client(&wreck);
    }
    return_to_queue(&wreck);
    for (LaneIndex index = 0; index < LANE_COUNT; index++) {
        deadline_restart(&lanes[index], 0);
    }
    for (size_t index = 0; index < wreck.count; index++) {
        Job *job = wreck.jobs[index];
        if (job->error.code) {
            job_finish(job);
        } else if (job->cancelled_for || device->is_closed) {
            job_cancel(job, DAEMON_STOPPED);
        }
    }
}
