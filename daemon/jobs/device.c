#include "daemon/jobs/device.h"

#include "daemon/jobs/engine.h"
#include "daemon/support/log.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define MOST_DEATHS_WITHOUT_PROGRESS 2

/* The wait after a worker could not start doubles from a second up to about a minute. */
#define FIRST_BACK_OFF_NS SECOND_NS
#define MOST_DOUBLINGS 6

void device_open(Device *device, Engine *engine, const char *backend, size_t index,
                 const DeviceInfo *info)
{
    *device = (Device){.engine = engine, .backend = backend, .index = index, .info = *info};
    device->temporaries = (Pool){.engine = engine, .device = info->has_own_memory ? device : NULL};
    queue_open(device);
}

static void fail_all_that_waits(Device *device, const Error *error)
{
    pipelines_fail_unfinished(device, error);
    queue_fail_waiting(device, error);
}

static void cancel_all_that_waits(Device *device)
{
    Error error = {0};
    error_set(&error, ERROR_CANCELLED, DAEMON_STOPPED " before the job ran");
    fail_all_that_waits(device, &error);
    error_clear(&error);
}

void device_close(Device *device)
{
    device->is_closed = true;
    cancel_all_that_waits(device);
    if (device->supervisor) {
        supervisor_stop(device->supervisor);
    }
}

void device_free(Device *device)
{
    pool_close(&device->temporaries);
    pipelines_free(device);
    error_clear(&device->last_failure);
    queue_close(device);
}

static void on_slab_created(Device *device, uint64_t id, int descriptor)
{
    Slab *slab = table_get(&device->lent_slabs, id);
    if (slab && slab->descriptor < 0 && descriptor >= 0) {
        slab->descriptor = descriptor;
    } else if (descriptor >= 0) {
        close(descriptor);
    } else if (slab) {
        slab_retire(slab);
    }
}

static void on_message(void *context, ControlType type, uint64_t id, const Object *fields,
                       int descriptor)
{
    ((Device *)context)->failed_starts = 0;
    if (type == CONTROL_BUILT) {
        pipelines_on_built(context, id, fields);
    } else if (type == CONTROL_CREATED) {
        on_slab_created(context, id, descriptor);
    }
}

static void on_outcome(void *context, LaneIndex lane, const Outcome *outcome)
{
    ((Device *)context)->deaths_without_progress = 0;
    queue_on_outcome(context, lane, outcome);
}

static void on_worker_exit(void *context, const WorkerExit *ending)
{
    Device *device = context;
    device->supervisor = NULL;
    table_free(&device->lent_slabs);
    bool never_ready = ending->kind == EXIT_NEVER_READY;
    const QueueLane *lanes = device->queue.lanes;
    bool was_overdue = lanes[LANE_ORDINARY].is_overdue || lanes[LANE_EXPRESS].is_overdue;
    bool was_at_work = ending->begun[LANE_ORDINARY] + ending->begun[LANE_EXPRESS] > 0;
    if (!device->is_closed) {
        device->worker_deaths++;
        error_set(&device->last_failure, ERROR_NO_DEVICE, "the worker of %s %s: %s",
                  device->info.name, never_ready ? "cannot start" : "died",
                  was_overdue ? "a job ran past its timeout" : ending->cause);
        log_line("%s", error_message(&device->last_failure));
    }
    if (never_ready) {
        device->next_start_ns =
            monotonic_ns() +
            (FIRST_BACK_OFF_NS << smaller(device->failed_starts++, MOST_DOUBLINGS));
    }
    queue_on_worker_exit(device, ending);
    /* Starting another for the same jobs would fail the same way, for ever. */
    device->deaths_without_progress = was_at_work ? 0 : device->deaths_without_progress + 1;
    if (never_ready || device->deaths_without_progress > MOST_DEATHS_WITHOUT_PROGRESS) {
        device->deaths_without_progress = 0;
        fail_all_that_waits(device, &device->last_failure);
    }
    pipelines_on_worker_exit(device);
}

Supervisor *device_supervisor(Device *device, Error *error)
{
    static const SupervisorEvents events = {on_message, on_outcome, on_worker_exit};
    if (device->is_closed) {
        error_set(error, ERROR_CANCELLED, DAEMON_STOPPED " before the job ran");
        return NULL;
    }
    uint64_t now = device->supervisor ? UINT64_MAX : monotonic_ns();
    if (now < device->next_start_ns) {
        error_set(error, ERROR_NO_DEVICE, "%s; the next try is in %.0f s",
                  error_message(&device->last_failure),
                  ceil((double)(device->next_start_ns - now) / 1e9));
        return NULL;
    }
    if (!device->supervisor) {
        const Config *config = device->engine->config;
        WorkerSetup setup = {.device_index = device->index,
                             .batch_limit = device->info.batch_limit,
                             .pauses_when_idle = device->info.wakes_when_idle,
                             .poll_ns = config->poll_microseconds * 1000,
                             .settings = config->backend};
        snprintf(setup.backend, sizeof setup.backend, "%s", device->backend);
        device->supervisor = supervisor_start(device->engine->loop, &setup, &events, device, error);
    }
    return device->supervisor;
}

void device_lend_slab(Device *device, Slab *slab)
{
    if (table_get(&device->lent_slabs, slab->id)) {
        return;
    }
    table_put(&device->lent_slabs, slab->id, slab);
    Buffer message = {0};
    Container map =
        control_message(&message, slab->descriptor < 0 ? CONTROL_CREATE : CONTROL_IMPORT, slab->id);
    encode_uint(map_entry(&map, "size"), slab->size);
    encode_uint(map_entry(&map, "kind"), slab->device ? MEMORY_DEVICE : MEMORY_HOST);
    supervisor_send(device->supervisor, &message, slab->descriptor);
}

void device_forget_slab(Device *device, const Slab *slab)
{
    if (table_remove(&device->lent_slabs, slab->id)) {
        Buffer message = {0};
        control_message(&message, CONTROL_RELEASE, slab->id);
        supervisor_send(device->supervisor, &message, -1);
    }
}
