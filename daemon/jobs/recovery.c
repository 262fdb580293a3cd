/* What becomes of the jobs that were in flight when their worker died. Those that had not reached
 * the device simply go to the next worker. The others fail or run again, alone. */
#include "daemon/jobs/engine.h"
#include "daemon/jobs/queue.h"

#define MOST_REPLAYS 2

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

/* A later job may already have changed its inputs, and an earlier one that fails leaves them
 * half written. */
static bool has_intact_inputs(Job *const *started, size_t count, size_t position)
{
    for (size_t index = 0; index < count; index++) {
        bool matters = index > position || (index < position && started[index]->error.code);
        if (matters && reads_what_other_writes(started[position], started[index])) {
            return false;
        }
    }
    return true;
}

static void judge(Job *const *started, size_t count, size_t position, const WorkerExit *ending)
{
    Job *job = started[position];
    const Device *device = job->device;
    /* Jobs that were submitted together finish together, so any of them may be the slow one. */
    if (position == 0 && device->queue.oldest_is_overdue &&
        (count == 1 || device->info.batch_limit == 1)) {
        error_set(&job->error, ERROR_TIMEOUT, "%s ran longer than its timeout of %g s", job->label,
                  job->timeout);
    } else if (count == 1 && ending->kind == EXIT_FAULT) {
        error_set(&job->error, ERROR_KERNEL_FAULT, "%s crashed on %s: %s", job->label,
                  device->info.name, ending->cause);
    } else if (device->is_closed) {
        error_set(&job->error, ERROR_INTERRUPTED, "the daemon stopped while %s ran", job->label);
    } else if (!job_is_replayable(job) || !has_intact_inputs(started, count, position) ||
               job->replays++ == MOST_REPLAYS) {
        error_set(
            &job->error, ERROR_INTERRUPTED,
            "the worker of %s died (%s) while %s ran, which may have left its arrays half written",
            device->info.name, ending->cause, job->label);
    }
    /* A GPU may still be running what a dead process gave it, so that memory is not used again. */
    for (size_t index = 0; job->error.code && device->info.is_gpu && index < job->use_count;
         index++) {
        if (job->uses[index]->flags & REGION_WRITTEN) {
            slab_retire(job->uses[index]->array->block.slab);
        }
    }
    for (size_t index = 0; job->error.code && index < job->pipeline_count; index++) {
        job->pipelines[index]->is_proven = false;
    }
}

void queue_on_worker_exit(Device *device, const WorkerExit *ending)
{
    Queue *queue = &device->queue;
    Job *jobs[MAX_IN_FLIGHT];
    size_t count = 0;
    ListNode *older_replays = queue->replaying.first;
    for (ListNode *node; (node = list_shift(&queue->in_flight)); count++) {
        jobs[count] = LIST_ITEM(node, Job, queue_node);
        jobs[count]->phase = JOB_REPLAYING;
        list_insert_before(&queue->replaying, older_replays, node);
    }
    size_t started = smaller(ending->started, count);
    for (size_t index = 0; index < started; index++) {
        judge(jobs, started, index, ending);
    }
    queue->oldest_is_overdue = false;
    uv_timer_stop(&queue->deadline);
    for (size_t index = 0; index < count; index++) {
        if (jobs[index]->error.code) {
            job_finish(jobs[index]);
        } else if (jobs[index]->owner->has_left || device->is_closed) {
            job_cancel(jobs[index]);
        }
    }
}
