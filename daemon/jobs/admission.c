#include "daemon/jobs/admission.h"

#include "daemon/jobs/device.h"
#include "daemon/jobs/ordering.h"

/* Jobs are sent ahead while the device has less than this to do. */
#define LOOK_AHEAD_NS (2 * MILLISECOND_NS)
#define COPIED_BYTES_PER_NS 4

static bool is_on_probation(const Job *job)
{
    bool is_any = false;
    for (size_t index = 0; index < job->pipeline_count; index++) {
        is_any |= job->pipelines[index]->probation > 0;
    }
    return is_any;
}

/* A fault does not always say which job caused it, so a suspect has the device to itself. */
static bool is_suspect(const Job *job)
{
    return job->replays > 0 || job->is_checked || is_on_probation(job);
}

/* Beside one job on the other lane a suspect costs nothing but time, if both can run again. */
static bool may_share_device(const Job *job, const Job *other)
{
    bool need_no_care = !is_suspect(job) && !is_suspect(other);
    return need_no_care ||
           (job->replays + other->replays == 0 && !job->is_checked && !other->is_checked &&
            job_is_replayable(job) && job_is_replayable(other));
}

static bool may_take_express_lane(const Job *job)
{
    const Queue *queue = &job->device->queue;
    const QueueLane *ordinary = &queue->lanes[LANE_ORDINARY];
    return job->priority == PRIORITY_HIGH && ordinary->lesser_jobs > 0 &&
           !uv_is_active((const uv_handle_t *)&queue->rest_timer) && ordering_may_overtake(job) &&
           (ordinary->in_flight.count == 1 || !is_suspect(job)) &&
           may_share_device(job, queue_oldest(ordinary));
}

Job *admission_next_job(const Queue *queue, uint64_t now)
{
    Job *first = fairness_first(queue->levels);
    /* One that has to wait for the lesser job does not hold up those that need not. */
    if (first->priority == PRIORITY_HIGH && queue->lanes[LANE_ORDINARY].lesser_jobs > 0) {
        Job *express = fairness_find(&queue->levels[PRIORITY_HIGH], may_take_express_lane);
        return express ? express : first;
    }
    Job *starved = fairness_starved(queue->levels, now);
    return starved ? starved : first;
}

static bool has_run_for_long(const QueueLane *lane, uint64_t now)
{
    uint64_t started = now - lane->busy_since_ns < LOOK_AHEAD_NS
                           ? 0
                           : supervisor_oldest_start(lane->device->supervisor, lane->index);
    return started && started + LOOK_AHEAD_NS <= now;
}

static bool has_room_behind(const QueueLane *lane, const Job *job, uint64_t now)
{
    const Job *oldest = queue_oldest(lane);
    return !oldest || (lane->in_flight.count < MAX_IN_FLIGHT && lane->expected_ns < LOOK_AHEAD_NS &&
                       !has_run_for_long(lane, now) && !is_suspect(job) && !is_suspect(oldest));
}

QueueLane *admission_choose_lane(const Job *job, uint64_t now)
{
    QueueLane *ordinary = &job->device->queue.lanes[LANE_ORDINARY];
    QueueLane *express = &job->device->queue.lanes[LANE_EXPRESS];
    if (express->in_flight.first || ordinary->is_late) {
        return NULL;
    }
    if (may_take_express_lane(job)) {
        return express;
    }
    return has_room_behind(ordinary, job, now) ? ordinary : NULL;
}

uint64_t admission_expected_ns(const Job *job)
{
    if (job->pipeline_count == 0) {
        return job->binding_count > 0 ? job->bindings[0].size / COPIED_BYTES_PER_NS : 0;
    }
    const Pipeline *pipeline = job->pipelines[0];
    if (pipeline->last_threads == 0) {
        return LOOK_AHEAD_NS;
    }
    /* Fewer threads are not sure to take less time. */
    double growth = job_count_threads(job) / pipeline->last_threads;
    double expected = (double)pipeline->last_run_ns * (growth > 1 ? growth : 1);
    return expected < (double)SECOND_NS ? (uint64_t)expected : SECOND_NS;
}

void admission_learn(const Job *job, uint64_t used_ns)
{
    double threads = job_count_threads(job);
    if (threads == 0) {
        return;
    }
    job->pipelines[0]->last_run_ns = used_ns;
    job->pipelines[0]->last_threads = threads;
    for (size_t index = 0; index < job->pipeline_count; index++) {
        job->pipelines[index]->probation -= job->pipelines[index]->probation > 0;
    }
}
