/* A device's queue: which job goes to the worker next, and what becomes of those in flight.
 * Higher priorities go first; within one, the order is that of becoming ready. */
#pragma once

#include "daemon/jobs/job.h"
#include "daemon/worker/supervisor.h"

typedef struct Queue {
    List ready[PRIORITY_COUNT];
    List replaying;
    List in_flight;
    bool lane_is_reserved; /* by a job that runs alone */
    uv_timer_t deadline;
    uint64_t last_outcome_ns;
    bool oldest_is_overdue; /* and the worker was killed for it */
    Buffer record;          /* reused for each job */
} Queue;

void queue_open(Device *device);

/* These only move the job between lists. */
void queue_add(Job *job);
void queue_remove(Job *job);
void queue_set_priority(Job *job, Priority priority);

/* Whether it has the device now, rather than waiting here or in the worker. */
bool queue_is_running(const Job *job);

/* Sends the worker what it has room for. Says whether any job was sent or ended. */
bool queue_dispatch(Device *device);

void queue_on_outcome(Device *device, const Outcome *outcome);

/* Ends the jobs that are ready or replaying. */
void queue_fail_waiting(Device *device, const Error *error);

/* In recovery.c: decides for each job that was in flight whether it fails or runs again. */
void queue_on_worker_exit(Device *device, const WorkerExit *ending);
