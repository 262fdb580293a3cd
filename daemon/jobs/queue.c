#include "daemon/jobs/queue.h"

#include "daemon/jobs/engine.h"
#include "daemon/jobs/ordering.h"

/* Jobs in flight cannot be overtaken, so behind slow ones only the next is sent ahead. */
#define SLOW_JOB_NS 1000000
#define IN_FLIGHT_WHEN_SLOW 2

static List *list_of(Job *job)
{
    Queue *queue = &job->device->queue;
    switch (job->phase) {
    case JOB_READY:
        return &queue->ready[job->priority];
    case JOB_REPLAYING:
        return &queue->replaying;
    case JOB_IN_FLIGHT:
        return &queue->in_flight;
    default:
        return NULL;
    }
}

void queue_open(Device *device)
{
    uv_timer_init(device->engine->loop, &device->queue.deadline);
    device->queue.deadline.data = device;
}

void queue_add(Job *job)
{
    job->phase = JOB_READY;
    list_append(list_of(job), &job->queue_node);
}

void queue_remove(Job *job)
{
    if (list_of(job)) {
        list_remove(list_of(job), &job->queue_node);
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

static Job *first_of(const List *list)
{
    return LIST_ITEM(list->first, Job, queue_node);
}

bool queue_is_running(const Job *job)
{
    return job == first_of(&job->device->queue.in_flight) &&
           supervisor_oldest_start(job->device->supervisor) != 0;
}

static Job *next_job(const Queue *queue)
{
    Job *job = first_of(&queue->replaying);
    for (int priority = PRIORITY_COUNT - 1; !job && priority >= 0; priority--) {
        job = first_of(&queue->ready[priority]);
    }
    return job;
}

static void on_deadline(uv_timer_t *timer);

/* The oldest job's clock starts when it has both reached the device and has nothing before it. */
static void watch_deadline(Device *device)
{
    Queue *queue = &device->queue;
    const Job *oldest = first_of(&queue->in_flight);
    if (!oldest) {
        uv_timer_stop(&queue->deadline);
        return;
    }
    uint64_t started = supervisor_oldest_start(device->supervisor);
    double seconds_run =
        started ? (double)(monotonic_ns() - larger(started, queue->last_outcome_ns)) / 1e9 : 0;
    if (seconds_run < oldest->timeout) {
        uv_timer_start(&queue->deadline, on_deadline,
                       (uint64_t)((oldest->timeout - seconds_run) * 1000) + 1, 0);
    } else {
        queue->oldest_is_overdue = true;
        supervisor_kill(device->supervisor);
    }
}

static void on_deadline(uv_timer_t *timer)
{
    Device *device = timer->data;
    if (!supervisor_collect(device->supervisor, false)) {
        watch_deadline(device);
    }
}

/* A fault does not say which job caused it, so a suspect has the device to itself. */
static bool must_run_alone(const Job *job)
{
    bool is_suspect = job->replays > 0;
    for (size_t index = 0; index < job->pipeline_count; index++) {
        is_suspect |= !job->pipelines[index]->is_proven;
    }
    return is_suspect;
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

static void post(Device *device, Job *job)
{
    Queue *queue = &device->queue;
    for (size_t index = 0; index < job->use_count; index++) {
        device_lend_slab(device, job->uses[index]->array->block.slab);
    }
    buffer_truncate(&queue->record, 0);
    job_write_record(job, &queue->record);
    supervisor_post(device->supervisor, text_of_buffer(&queue->record));
    queue_remove(job);
    job->phase = JOB_IN_FLIGHT;
    list_append(&queue->in_flight, &job->queue_node);
    queue->lane_is_reserved = must_run_alone(job);
    for (size_t index = 0; index < job->use_count; index++) {
        ordering_on_lane(job->uses[index]);
    }
    if (queue->in_flight.count == 1) {
        watch_deadline(device);
    }
}

static bool has_room_for(const Device *device, const Job *job)
{
    const Queue *queue = &device->queue;
    if (queue->in_flight.count == 0) {
        return true;
    }
    size_t room = device->last_run_ns > SLOW_JOB_NS ? IN_FLIGHT_WHEN_SLOW : MAX_IN_FLIGHT;
    return queue->in_flight.count < room && !queue->lane_is_reserved && !must_run_alone(job);
}

bool queue_dispatch(Device *device)
{
    bool made_progress = false;
    for (Job *job; (job = next_job(&device->queue)) && has_room_for(device, job);
         made_progress = true) {
        bool can_go = device_supervisor(device, &job->error) && pipelines_are_loaded(job);
        if (job->error.code) {
            job_finish(job);
        } else if (can_go) {
            post(device, job);
        } else {
            break;
        }
    }
    return made_progress;
}

void queue_on_outcome(Device *device, const Outcome *outcome)
{
    Queue *queue = &device->queue;
    Job *job = first_of(&queue->in_flight);
    job->run_ns = outcome->run_ns;
    job->transfer_ns = outcome->transfer_ns;
    if (outcome->code) {
        error_set(&job->error, (ErrorCode)outcome->code, "%s", outcome->message);
    }
    for (size_t index = 0; index < job->pipeline_count; index++) {
        job->pipelines[index]->is_proven |= !outcome->code && job->step_count > 0;
    }
    device->last_run_ns = outcome->run_ns;
    queue->last_outcome_ns = monotonic_ns();
    queue->oldest_is_overdue = false;
    job_finish(job);
    watch_deadline(device);
}

void queue_fail_waiting(Device *device, const Error *error)
{
    for (Job *job; (job = next_job(&device->queue));) {
        error_copy(&job->error, error);
        job_finish(job);
    }
}
