/*
 * A device's queue: which job goes to the worker next, and what becomes of those in flight.
 *
 * A job in flight can no longer be passed or dropped, so jobs are sent ahead only behind brief
 * ones. A high-priority job that finds lesser ones on the device takes the express lane.
 */
#pragma once

#include "daemon/jobs/job.h"
#include "daemon/worker/supervisor.h"

typedef struct QueueLane {
    Device *device;
    LaneIndex index;
    List in_flight;
    size_t lesser_jobs;     /* those of them that are not of high priority */
    uint64_t expected_ns;   /* of them all */
    uint64_t busy_since_ns; /* when the oldest became that */
    /* The oldest job's clock; see deadline.h. */
    uv_timer_t deadline;
    uint64_t shared_ns;
    bool is_late;
    bool is_overdue; /* and the worker was killed for it */
} QueueLane;

typedef struct Queue {
    Level levels[PRIORITY_COUNT];
    QueueLane lanes[LANE_COUNT];
    List held;
    uv_timer_t release_timer;
    /* On some GPUs the express lane stops the other, so it rests for a part of its time. */
    uint64_t rest_owed_ns;
    uv_timer_t rest_timer;
    Buffer record; /* reused for each job */
} Queue;

void queue_open(Device *device);
/* The loop must run once more before the device is freed. */
void queue_close(Device *device);

/* These only move the job between lists. */
void queue_add(Job *job);
void queue_remove(Job *job);
void queue_set_priority(Job *job, Priority priority);

static inline Job *queue_oldest(const QueueLane *lane)
{
    return LIST_ITEM(lane->in_flight.first, Job, queue_node);
}

static inline size_t queue_count_in_flight(const Queue *queue)
{
    return queue->lanes[LANE_ORDINARY].in_flight.count + queue->lanes[LANE_EXPRESS].in_flight.count;
}

/* Whether it has the device now, rather than waiting here or in the worker. */
bool queue_is_running(const Job *job);

/* For how long the lane's oldest job has had the device; 0 if none has it. */
uint64_t queue_running_for_ns(const QueueLane *lane);

/* The time of the jobs that run now, which no Usage has yet: of one owner, or of all for NULL. */
uint64_t queue_busy_ns(const Device *device, const Owner *owner);

/* Sends the worker what it has room for. Says whether any job was sent or ended. */
bool queue_dispatch(Device *device);

void queue_on_outcome(Device *device, LaneIndex index, const Outcome *outcome);

/* Ends the jobs that are ready or held. */
void queue_fail_waiting(Device *device, const Error *error);

/* In recovery.c: decides for each job that was in flight whether it fails or runs again. */
void queue_on_worker_exit(Device *device, const WorkerExit *ending);
