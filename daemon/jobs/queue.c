#include "daemon/jobs/queue.h"

#include "daemon/jobs/admission.h"
#include "daemon/jobs/damage.h"
#include "daemon/jobs/deadline.h"
#include "daemon/jobs/engine.h"
#include "daemon/jobs/ordering.h"

/* The gaps between briefer express jobs are rest enough. */
#define BRIEFEST_RESTED_NS 200000
#define WORK_FOR_EACH_REST 8

void queue_open(Device *device)
{
    Queue *queue = &device->queue;
    uv_loop_t *loop = device->engine->loop;
    for (LaneIndex index = 0; index < LANE_COUNT; index++) {
        QueueLane *lane = &queue->lanes[index];
        *lane = (QueueLane){.device = device, .index = index};
        uv_timer_init(loop, &lane->deadline);
        lane->deadline.data = lane;
    }
    uv_timer_init(loop, &queue->release_timer);
    uv_timer_init(loop, &queue->rest_timer);
    queue->release_timer.data = queue;
}

void queue_close(Device *device)
{
    Queue *queue = &device->queue;
    for (LaneIndex index = 0; index < LANE_COUNT; index++) {
        uv_close((uv_handle_t *)&queue->lanes[index].deadline, NULL);
    }
    uv_close((uv_handle_t *)&queue->release_timer, NULL);
    uv_close((uv_handle_t *)&queue->rest_timer, NULL);
    buffer_free(&queue->record);
}

void queue_add(Job *job)
{
    job->phase = JOB_READY;
    fairness_add(job, false);
}

void queue_remove(Job *job)
{
    Queue *queue = &job->device->queue;
    QueueLane *lane = &queue->lanes[job->lane];
    if (job->phase == JOB_READY) {
        fairness_remove(job);
    } else if (job->phase == JOB_HELD) {
        list_remove(&queue->held, &job->queue_node);
    } else if (job->phase == JOB_IN_FLIGHT) {
        list_remove(&lane->in_flight, &job->queue_node);
        lane->expected_ns -= job->expected_ns;
        lane->lesser_jobs -= job->charged_priority < PRIORITY_HIGH;
    }
}

void queue_set_priority(Job *job, Priority priority)
{
    bool is_ready = job->phase == JOB_READY;
    if (is_ready) {
        queue_remove(job);
    }
    job->priority = priority;
    if (is_ready) {
        queue_add(job);
    }
}

bool queue_is_running(const Job *job)
{
    return job == queue_oldest(&job->device->queue.lanes[job->lane]) &&
           supervisor_oldest_start(job->device->supervisor, job->lane) != 0;
}

uint64_t queue_running_for_ns(const QueueLane *lane)
{
    uint64_t started =
        lane->in_flight.first ? supervisor_oldest_start(lane->device->supervisor, lane->index) : 0;
    uint64_t now = monotonic_ns();
    return started ? now - smaller(larger(started, lane->busy_since_ns), now) : 0;
}

uint64_t queue_busy_ns(const Device *device, const Owner *owner)
{
    uint64_t total = 0;
    for (LaneIndex index = 0; index < LANE_COUNT; index++) {
        const QueueLane *lane = &device->queue.lanes[index];
        if (lane->in_flight.first && (!owner || queue_oldest(lane)->owner == owner)) {
            total += queue_running_for_ns(lane);
        }
    }
    return total;
}

/* Those whose time has not come are held again when their turn does. */
static void release_held(Queue *queue)
{
    for (Job *job; (job = LIST_ITEM(queue->held.last, Job, queue_node));) {
        queue_remove(job);
        job->phase = JOB_READY;
        fairness_add(job, true);
    }
}

static void on_release_timer(uv_timer_t *timer)
{
    release_held(timer->data);
}

static bool hold_if_offending(Job *job, uint64_t now)
{
    Queue *queue = &job->device->queue;
    uint64_t until = job->owner->offences.held_until_ns;
    for (size_t index = 0; index < job->pipeline_count; index++) {
        until = larger(until, job->pipelines[index]->offences.held_until_ns);
    }
    if (until <= now) {
        return false;
    }
    uint64_t milliseconds = divide_up(until - now, MILLISECOND_NS);
    if (!uv_is_active((uv_handle_t *)&queue->release_timer) ||
        milliseconds < uv_timer_get_due_in(&queue->release_timer)) {
        uv_timer_start(&queue->release_timer, on_release_timer, milliseconds, 0);
    }
    queue_remove(job);
    job->phase = JOB_HELD;
    list_append(&queue->held, &job->queue_node);
    return true;
}

/* A new worker has to load the pipelines again. A failure is left in the job. */
static bool pipelines_are_loaded(Job *job)
{
    bool are_loaded = true;
    for (size_t index = 0; index < job->pipeline_count; index++) {
        are_loaded &= pipeline_ensure_loaded(job->pipelines[index]);
        if (job->pipelines[index]->error.code) {
            error_copy(&job->error, &job->pipelines[index]->error);
        }
    }
    return are_loaded;
}

static void post(QueueLane *lane, Job *job, uint64_t now)
{
    Device *device = lane->device;
    Buffer *record = &device->queue.record;
    for (size_t index = 0; index < job->use_count; index++) {
        device_lend_slab(device, job->uses[index]->array->block.slab);
    }
    buffer_truncate(record, 0);
    job_write_record(job, record);
    supervisor_post(device->supervisor, lane->index, text_of_buffer(record));
    queue_remove(job);
    job->phase = JOB_IN_FLIGHT;
    job->lane = lane->index;
    job->expected_ns = admission_expected_ns(job);
    fairness_charge(job, now);
    list_append(&lane->in_flight, &job->queue_node);
    lane->expected_ns += job->expected_ns;
    lane->lesser_jobs += job->priority < PRIORITY_HIGH;
    for (size_t index = 0; lane->index == LANE_ORDINARY && index < job->use_count; index++) {
        ordering_on_lane(job->uses[index]);
    }
    if (lane->in_flight.count == 1) {
        deadline_restart(lane, now);
    }
}

/* Not before now, when the new worker has shown that the old one's work has left the device. */
static void restore(Job *job)
{
    queue_remove(job);
    job->phase = JOB_PREPARING;
    job->needs_restoring = false;
    job->events->on_replay(job->context);
}

/* False if the job has to stay where it is. */
static bool move_on(Job *job, uint64_t now)
{
    if (hold_if_offending(job, now)) {
        return true;
    }
    QueueLane *lane = admission_choose_lane(job, now);
    bool can_go = lane && damage_check(job) && device_supervisor(job->device, &job->error) &&
                  pipelines_are_loaded(job);
    if (job->error.code) {
        job_finish(job);
        return true;
    }
    if (can_go && job->needs_restoring) {
        restore(job);
    } else if (can_go) {
        post(lane, job, now);
    }
    return can_go;
}

bool queue_dispatch(Device *device)
{
    bool made_progress = false;
    uint64_t now = fairness_first(device->queue.levels) ? monotonic_ns() : 0;
    while (fairness_first(device->queue.levels)) {
        if (!move_on(admission_next_job(&device->queue, now), now)) {
            break;
        }
        made_progress = true;
    }
    if (made_progress && device->supervisor) {
        supervisor_publish(device->supervisor);
    }
    return made_progress;
}

static void on_rest_over(uv_timer_t *timer)
{
    (void)timer;
}

static void rest_express_lane(Queue *queue, uint64_t used_ns)
{
    if (queue->lanes[LANE_ORDINARY].in_flight.first && used_ns >= BRIEFEST_RESTED_NS) {
        queue->rest_owed_ns += used_ns / WORK_FOR_EACH_REST;
    }
    if (queue->rest_owed_ns >= 2 * MILLISECOND_NS) {
        uv_timer_start(&queue->rest_timer, on_rest_over, queue->rest_owed_ns / MILLISECOND_NS, 0);
        queue->rest_owed_ns = 0;
    }
}

static void count_job(Usage *usage, uint64_t used_ns)
{
    usage->jobs++;
    usage->busy_ns += used_ns;
}

void queue_on_outcome(Device *device, LaneIndex index, const Outcome *outcome)
{
    QueueLane *lane = &device->queue.lanes[index];
    Job *job = queue_oldest(lane);
    uint64_t used_ns = outcome->run_ns + outcome->transfer_ns;
    job->run_ns = outcome->run_ns;
    job->transfer_ns = outcome->transfer_ns;
    if (outcome->code) {
        error_set(&job->error, (ErrorCode)outcome->code, "%s failed: %s", job->label,
                  outcome->message);
    } else {
        admission_learn(job, used_ns);
        damage_mend(job);
    }
    if (outcome->is_half_done) {
        damage_mark(job);
    }
    if (index == LANE_EXPRESS) {
        rest_express_lane(&device->queue, used_ns);
    }
    count_job(&device->usage, used_ns);
    count_job(&job->owner->usage, used_ns);
    fairness_settle(job, used_ns);
    job_finish(job);
    deadline_on_outcome(lane, used_ns);
}

void queue_fail_waiting(Device *device, const Error *error)
{
    release_held(&device->queue);
    for (Job *job; (job = fairness_first(device->queue.levels));) {
        error_copy(&job->error, error);
        job_finish(job);
    }
}
