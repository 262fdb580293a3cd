#include "daemon/jobs/deadline.h"

#include "daemon/jobs/engine.h"

static void on_deadline(uv_timer_t *timer);

static QueueLane *other_lane(const QueueLane *lane)
{
    return &lane->device->queue.lanes[lane->index == LANE_ORDINARY ? LANE_EXPRESS : LANE_ORDINARY];
}

static uint64_t timeout_ns(const QueueLane *lane)
{
    return (uint64_t)(queue_oldest(lane)->timeout * (double)SECOND_NS);
}

/* For the worker to take a job, which may need memory pinned first. */
static uint64_t patience_ns(const QueueLane *lane)
{
    return (uint64_t)(lane->device->engine->config->backend.compile_timeout * (double)SECOND_NS);
}

static void wake_after(QueueLane *lane, uint64_t nanoseconds)
{
    uv_timer_start(&lane->deadline, on_deadline, nanoseconds / MILLISECOND_NS + 1, 0);
}

static void watch_for_start(QueueLane *lane)
{
    Supervisor *supervisor = lane->device->supervisor;
    if (supervisor_is_ready(supervisor) &&
        monotonic_ns() - lane->busy_since_ns >= patience_ns(lane)) {
        supervisor_kill_for(supervisor, "it did not take a job within compile_timeout");
    } else {
        wake_after(lane, smaller(timeout_ns(lane), patience_ns(lane)));
    }
}

static void watch(QueueLane *lane, uint64_t started)
{
    QueueLane *other = other_lane(lane);
    uint64_t elapsed = monotonic_ns() - larger(started, lane->busy_since_ns);
    uint64_t timeout = timeout_ns(lane);
    uint64_t allowed = timeout + smaller(lane->shared_ns, timeout);
    lane->is_late = elapsed >= timeout;
    if (!lane->is_late || elapsed < allowed) {
        wake_after(lane, (lane->is_late ? allowed : timeout) - elapsed);
    } else if (!other->in_flight.first || other->is_late) {
        lane->is_overdue = true;
        supervisor_kill(lane->device->supervisor);
    }
}

static void on_deadline(uv_timer_t *timer)
{
    QueueLane *lane = timer->data;
    supervisor_collect(lane->device->supervisor, false);
    uint64_t started = supervisor_oldest_start(lane->device->supervisor, lane->index);
    if (lane->in_flight.first && started) {
        watch(lane, started);
    } else if (lane->in_flight.first) {
        watch_for_start(lane);
    }
}

void deadline_restart(QueueLane *lane, uint64_t now)
{
    lane->busy_since_ns = now;
    lane->shared_ns = 0;
    lane->is_late = false;
    lane->is_overdue = false;
    if (lane->in_flight.first) {
        wake_after(lane, smaller(timeout_ns(lane), patience_ns(lane)));
    } else {
        uv_timer_stop(&lane->deadline);
    }
}

void deadline_on_outcome(QueueLane *lane, uint64_t used_ns)
{
    QueueLane *other = other_lane(lane);
    uint64_t now = monotonic_ns();
    deadline_restart(lane, now);
    if (other->in_flight.first) {
        other->shared_ns += smaller(used_ns, now - other->busy_since_ns);
    }
    if (other->is_late) {
        wake_after(other, 0);
    }
}
