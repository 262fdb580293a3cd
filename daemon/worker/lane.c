/* Takes jobs off the ring, keeps the device fed, and reports each job as it finishes. */
#include "daemon/worker/worker.h"

#include "daemon/support/memory.h"

#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <unistd.h>

typedef struct Slot {
    Work work;
    char *record;
    bool is_submitted;
} Slot;

typedef struct Lane {
    Worker *worker;
    void *handle;
    Slot slots[MAX_IN_FLIGHT];
    uint64_t taken;
    uint64_t finished;

    /* A thread sleeps on the oldest work for us. It gets a byte, and answers with one. */
    int waiter[2];
    _Atomic(const Work *) awaited; /* NULL while that thread is idle */
} Lane;

/* With the worker's lock. */
static char *copy_record(Worker *worker, const JobSlot *slot)
{
    while (worker->link->controls_handled < slot->controls_before) {
        pthread_cond_wait(&worker->control_handled, &worker->lock);
    }
    if (slot->size > 0) {
        return copy_text((Text){slot->record, slot->size});
    }
    QueuedMessage *queued = LIST_ITEM(list_shift(&worker->records), QueuedMessage, node);
    char *record = copy_text(object_text(object_get(&queued->message.root, "record")));
    message_free(&queued->message);
    free(queued);
    return record;
}

static Work work_in(char *record)
{
    const RecordHeader *header = (RecordHeader *)record;
    Work work = {.region_count = header->region_count,
                 .step_count = header->step_count,
                 .first_repeated = header->first_repeated,
                 .repeat = header->repeat};
    work.regions = (Region *)(record + sizeof *header);
    work.steps = (Step *)(work.regions + work.region_count);
    work.bindings = (Binding *)(work.steps + work.step_count);
    work.values = (char *)(work.bindings + header->binding_count);
    return work;
}

/* With the worker's lock. */
static bool resolve_handles(const Worker *worker, Work *work)
{
    for (size_t index = 0; index < work->region_count; index++) {
        const WorkerMemory *memory = table_get(&worker->memories, work->regions[index].memory.id);
        if (!memory->handle) {
            error_copy(&work->error, &memory->failure);
            return false;
        }
        work->regions[index].memory.object = memory->handle;
    }
    for (size_t index = 0; index < work->step_count; index++) {
        work->steps[index].pipeline.object =
            table_get(&worker->pipelines, work->steps[index].pipeline.id);
    }
    return true;
}

static Slot *take_job(Lane *lane)
{
    Worker *worker = lane->worker;
    size_t index = lane->taken++ % MAX_IN_FLIGHT;
    Slot *slot = &lane->slots[index];
    pthread_mutex_lock(&worker->lock);
    slot->record = copy_record(worker, &worker->link->jobs[index]);
    slot->work = work_in(slot->record);
    slot->is_submitted = resolve_handles(worker, &slot->work);
    pthread_mutex_unlock(&worker->lock);
    worker->link->outcomes[index].started_ns = monotonic_ns();
    return slot;
}

static bool submit_batch(Lane *lane)
{
    Worker *worker = lane->worker;
    uint64_t end = smaller(worker->link->posted, lane->taken + worker->setup.batch_limit);
    if (lane->taken == end || worker->is_retiring) {
        return false;
    }
    Work *batch[MAX_IN_FLIGHT];
    size_t count = 0;
    while (lane->taken < end) {
        Slot *slot = take_job(lane);
        if (slot->is_submitted) {
            batch[count++] = &slot->work;
        }
    }
    worker->link->started = lane->taken;
    if (count > 0) {
        worker->backend->lane_submit(lane->handle, batch, count);
    }
    return true;
}

static bool report_oldest(Lane *lane)
{
    Worker *worker = lane->worker;
    Slot *slot = &lane->slots[lane->finished % MAX_IN_FLIGHT];
    Work *work = &slot->work;
    if (lane->finished == lane->taken || lane->awaited ||
        (slot->is_submitted && !worker->backend->lane_poll(lane->handle, work))) {
        return false;
    }
    if (work->device_lost) {
        worker_exit(worker, WORKER_DEVICE_LOST, error_message(&work->error));
    }
    Outcome *outcome = &worker->link->outcomes[lane->finished % MAX_IN_FLIGHT];
    outcome->run_ns = work->run_ns;
    outcome->transfer_ns = work->transfer_ns;
    outcome->code = work->error.code;
    if (work->error.code) {
        snprintf(outcome->message, sizeof outcome->message, "%s", error_message(&work->error));
    }
    error_clear(&work->error);
    free(slot->record);
    worker->link->finished = ++lane->finished;
    link_wake(&worker->link->front_sleeps, LINK_BELL_DESCRIPTOR);
    return true;
}

static bool swallow_bytes(int socket)
{
    char bytes[64];
    return read(socket, bytes, sizeof bytes) > 0;
}

static void *wait_for_device(void *context)
{
    Lane *lane = context;
    while (true) {
        if (swallow_bytes(lane->waiter[1])) {
            lane->worker->backend->lane_wait(lane->handle, lane->awaited);
            lane->awaited = NULL;
            socket_send(lane->waiter[1], "", 1, -1);
        }
    }
    return NULL;
}

static void sleep_until_needed(Lane *lane)
{
    Link *link = lane->worker->link;
    if (lane->finished < lane->taken && !lane->awaited) {
        const Slot *oldest = &lane->slots[lane->finished % MAX_IN_FLIGHT];
        if (!oldest->is_submitted) {
            return;
        }
        lane->awaited = &oldest->work;
        socket_send(lane->waiter[0], "", 1, -1);
    }
    struct pollfd bells[] = {{.fd = LINK_BELL_DESCRIPTOR, .events = POLLIN},
                             {.fd = lane->waiter[0], .events = POLLIN}};
    link->worker_sleeps = true;
    if ((link->posted == lane->taken || lane->worker->is_retiring) &&
        poll(bells, COUNT_OF(bells), -1) > 0) {
        if (bells[0].revents & POLLHUP) {
            worker_exit(lane->worker, 0, "it lost its link to the front");
        }
        for (size_t index = 0; index < COUNT_OF(bells); index++) {
            if (bells[index].revents) {
                swallow_bytes(bells[index].fd);
            }
        }
    }
    link->worker_sleeps = false;
}

void lane_run(Worker *worker, void *lane_handle)
{
    static Lane lane;
    lane.worker = worker;
    lane.handle = lane_handle;
    if (!socket_pair(lane.waiter) ||
        (worker->backend->lane_wait && !thread_start(wait_for_device, &lane))) {
        worker_exit(worker, WORKER_CANNOT_START, "it cannot start a thread");
    }
    uint64_t last_progress = 0;
    while (true) {
        /* Reporting comes first, so that a crash is never blamed on a job that had finished. */
        if (report_oldest(&lane) || submit_batch(&lane)) {
            last_progress = monotonic_ns();
        } else if (monotonic_ns() - last_progress <
                   worker->setup.poll_ns * (lane.finished < lane.taken ? BUSY_POLL_FACTOR : 1)) {
            sched_yield();
        } else {
            sleep_until_needed(&lane);
        }
    }
}
