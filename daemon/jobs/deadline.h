/*
 * The clock of each lane's oldest job, which runs from when the job has the device. Past its
 * timeout the worker is killed, since nothing else ends a kernel. On the loop's thread.
 *
 * The other lane's job may be what holds it up, and would die with it. So a late job first waits
 * for that one to end, and then gets back the time that it shared, up to its timeout once more.
 */
#pragma once

#include "daemon/jobs/queue.h"

/* For a lane whose oldest job has changed, or that has none now. */
void deadline_restart(QueueLane *lane, uint64_t now);

/* After the job has left the lane. */
void deadline_on_outcome(QueueLane *lane, uint64_t used_ns);
