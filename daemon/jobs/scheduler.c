#include "daemon/jobs/scheduler.h"

#include "daemon/arrays/purgeable.h"
#include "daemon/jobs/dispatch.h"
#include "daemon/jobs/lifecycle.h"
#include "daemon/jobs/locks.h"
#include "daemon/jobs/outcome.h"
#include "daemon/jobs/queue.h"
#include "daemon/jobs/recovery.h"
#include "daemon/support/log.h"
#include "daemon/support/memory.h"

#include <stdio.h>

/* Where each app has its own worker, a change of turn waits for the device to run dry. */
#define TURN_NS 64000
#define PRIVATE_TURN_NS MILLISECOND_NS

static Device *device_of(const WorkerSlot *worker)
{
    return HOLDER_OF(worker->all, Device, workers);
}

static void fail_all_that_waits(Device *device, const Error *error)
{
    const Engine *engine = device->engine;
    pipelines_fail_unfinished(&device->pipelines, error);
    queue_release_all(&device->queue.held);
    queue_release_all(&engine->deferrals.starved);
    for (Job *job; (job = queued_job(fairness_first(device->queue.levels)));) {
        error_copy(&job->error, error);
        job_finish(job);
    }
}

static void on_built(WorkerSlot *worker, uint64_t id, const Object *reply)
{
    pipelines_on_built(&device_of(worker)->pipelines, worker, id, reply);
}

static void on_outcome(WorkerSlot *worker, LaneIndex lane, const Outcome *outcome)
{
    outcome_take(&device_of(worker)->queue.lanes[lane], outcome);
}

static void on_worker_exit(WorkerSlot *worker, const WorkerExit *ending, bool is_hopeless)
{
    Device *device = device_of(worker);
    recovery_on_worker_exit(device, worker, ending);
    if (is_hopeless && worker == device->workers.slots) {
        fail_all_that_waits(device, &worker->failure);
    }
    pipelines_on_worker_exit(&device->pipelines, worker);
}

static void on_slab_freed(Allocator *allocator, const Slab *slab)
{
    Engine *engine = HOLDER_OF(allocator, Engine, allocator);
    for (size_t index = 0; index < engine->device_count * MOST_WORKERS; index++) {
        worker_take_back(&engine->devices[index / MOST_WORKERS].workers.slots[index % MOST_WORKERS],
                         slab);
    }
}

/* Each of the queue's own, then NULL. */
static uv_timer_t *timer_at(Queue *queue, size_t index)
{
    uv_timer_t *timers[] = {&queue->lanes[LANE_ORDINARY].deadline,
                            &queue->lanes[LANE_EXPRESS].deadline,
                            &queue->release_timer,
                            &queue->rest_timer,
                            &queue->recall_timer,
                            NULL};
    return timers[index];
}

static void open_queue(Device *device)
{
    Queue *queue = &device->queue;
    uint64_t turn_ns = device->info.confines_kernels ? TURN_NS : PRIVATE_TURN_NS;
    for (size_t index = 0; timer_at(queue, index); index++) {
        uv_timer_init(device->engine->loop, timer_at(queue, index));
        timer_at(queue, index)->data = queue;
    }
    for (Priority priority = 0; priority < PRIORITY_COUNT; priority++) {
        queue->levels[priority].turn_ns = turn_ns;
    }
    for (LaneIndex index = 0; index < LANE_COUNT; index++) {
        QueueLane *lane = &queue->lanes[index];
        lane->device = device;
        lane->index = index;
        lane->deadline.data = lane;
    }
}

static void open_device(Device *device, Engine *engine, const FoundDevice *found)
{
    static const WorkerEvents events = {on_built, on_outcome, on_worker_exit};
    const DeviceInfo *info = &found->info;
    Heap *host = &engine->allocator.host;
    *device = (Device){
        .engine = engine,
        .backend = found->backend,
        .index = found->index,
        .info = *info,
        .own_heap = {&engine->allocator, true, info->memory_size},
        .temporaries = {.heap = info->has_own_memory ? &device->own_heap : host,
                        .is_never_lent = true},
        .workers = {.events = &events,
                    .device_name = device->info.name,
                    .are_handed_on = !info->confines_kernels,
                    .setup = {.device_index = found->index,
                              .batch_limit = info->batch_limit,
                              .pauses_when_idle = info->wakes_when_idle,
                              .poll_ns = engine->config->poll_microseconds * 1000,
                              .settings = engine->config->backend},
                    .heaps = {[MEMORY_HOST] = host, [MEMORY_DEVICE] = &device->own_heap}},
        .pipelines = {&device->workers, &engine->compiles},
    };
    for (size_t index = 0; index < MOST_WORKERS; index++) {
        device->workers.slots[index].all = &device->workers;
    }
    if (!info->problem[0] && !info->confines_kernels) {
        host->guard_size = GUARD_ZONE_SIZE;
    }
    engine->can_check |= !info->problem[0] && info->runs_checks;
    WorkerSetup *setup = &device->workers.setup;
    snprintf(setup->backend, sizeof setup->backend, "%s", found->backend);
    open_queue(device);
    log_line("device %s: %s%s", info->name, info->problem[0] ? "unavailable: " : info->description,
             info->problem);
}

void scheduler_open(Engine *engine, uv_loop_t *loop, const Config *config, const FoundDevice *found,
                    size_t found_count)
{
    *engine = (Engine){.loop = loop,
                       .config = config,
                       .compiles = {loop, &config->backend},
                       .allocator = {loop,
                                     config,
                                     {&engine->allocator},
                                     .woken = &engine->woken,
                                     .on_slab_freed = on_slab_freed,
                                     .reclaim = purgeable_reclaim},
                       .names.woken = &engine->woken,
                       .opened_ns = clock_ns(CLOCK_REALTIME)};
    /* None is a reason for the loop to go on. */
    uv_timer_t *timers[] = {&engine->locks.timer, &engine->allocator.sweep_timer,
                            &engine->allocator.trim_timer};
    for (size_t index = 0; index < COUNT_OF(timers); index++) {
        uv_timer_init(loop, timers[index]);
        uv_unref((uv_handle_t *)timers[index]);
    }
    engine->devices = allocate(found_count * sizeof(Device));
    for (; engine->device_count < found_count; engine->device_count++) {
        open_device(&engine->devices[engine->device_count], engine, &found[engine->device_count]);
    }
    engine->name_owner = owner_create_common(engine, "named arrays");
}

bool scheduler_turn(Engine *engine, bool before_sleep)
{
    bool made_progress = false;
    /* A job that ends on one device can release one on another, so this goes on until none does. */
    for (bool again = true; again; made_progress |= again) {
        again = waiters_wake(&engine->woken);
        again |= locks_expire(engine);
        again |= compile_service_turn(&engine->compiles);
        for (Device *device = engine->devices; device < engine->devices + engine->device_count;
             device++) {
            again |= queue_collect(&device->queue, before_sleep);
            again |= dispatch_jobs(device);
        }
    }
    if (made_progress) {
        purgeable_watch(&engine->allocator);
    }
    return made_progress;
}

uint64_t scheduler_poll_window_ns(const Engine *engine)
{
    /* Not for jobs on the CPU, which have a better use for the core. */
    bool awaits_gpu = false;
    for (size_t index = 0; index < engine->device_count; index++) {
        awaits_gpu |= engine->devices[index].info.is_gpu &&
                      queue_count_in_flight(&engine->devices[index].queue) > 0;
    }
    return engine->config->poll_microseconds * 1000 * (awaits_gpu ? BUSY_POLL_FACTOR : 1);
}

void scheduler_reopen_for_saving(Engine *engine)
{
    engine->only_saves = true;
    for (size_t index = 0; index < engine->device_count; index++) {
        Workers *workers = &engine->devices[index].workers;
        workers->are_stopped = workers_are_alive(workers);
    }
}

void scheduler_close(Engine *engine)
{
    Error error = {0};
    error_set(&error, ERROR_CANCELLED, DAEMON_STOPPED " before the job ran");
    for (Device *device = engine->devices; device < engine->devices + engine->device_count;
         device++) {
        device->workers.are_stopped = true;
        fail_all_that_waits(device, &error);
        workers_stop(&device->workers);
    }
    error_clear(&error);
}

bool scheduler_has_workers(const Engine *engine)
{
    bool has_workers = engine->compiles.running.first != NULL;
    for (size_t index = 0; index < engine->device_count; index++) {
        has_workers |= workers_are_alive(&engine->devices[index].workers);
    }
    return has_workers;
}

static void free_device(Device *device)
{
    pool_close(&device->temporaries);
    pipelines_free(&device->pipelines);
    workers_free(&device->workers);
    for (size_t index = 0; timer_at(&device->queue, index); index++) {
        uv_close((uv_handle_t *)timer_at(&device->queue, index), NULL);
    }
    buffer_free(&device->queue.record);
}

void scheduler_free(Engine *engine)
{
    names_free(&engine->names);
    owner_leave(engine->name_owner);
    for (size_t index = 0; index < engine->device_count; index++) {
        free_device(&engine->devices[index]);
    }
    table_free(&engine->processes);
    uv_close((uv_handle_t *)&engine->locks.timer, NULL);
    uv_close((uv_handle_t *)&engine->allocator.sweep_timer, NULL);
    uv_close((uv_handle_t *)&engine->allocator.trim_timer, NULL);
    uv_run(engine->loop, UV_RUN_NOWAIT);
    free(engine->devices);
}
