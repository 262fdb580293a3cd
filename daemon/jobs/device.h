/* A device as the front sees it: its queue, its pipelines, and the worker that is started when
 * either needs one. On the loop's thread. */
#pragma once

#include "daemon/jobs/queue.h"

struct Device {
    Engine *engine;
    const char *backend;
    size_t index; /* within the back end */
    DeviceInfo info;
    Supervisor *supervisor; /* NULL while there is no worker */
    Table lent_slabs;       /* those that the worker has, by id */
    Pool temporaries;       /* of built-ins */
    Queue queue;
    PipelineCache pipelines;
    bool is_closed;
    size_t unfinished_jobs;
    Usage usage;
    uint64_t memory_in_use;
    uint64_t worker_deaths;
    unsigned deaths_without_progress; /* in a row, with no job on the device to blame */
    unsigned failed_starts;           /* in a row */
    uint64_t next_start_ns;           /* until then, jobs fail with `last_failure` */
    Error last_failure;               /* of a worker */
};

void device_open(Device *device, Engine *engine, const char *backend, size_t index,
                 const DeviceInfo *info);

/* Ends its jobs and its worker. Jobs in flight end when that has gone. */
void device_close(Device *device);

/* After the worker has gone. The loop must run once more before the device is freed. */
void device_free(Device *device);

/* Starts a worker if there is none. */
Supervisor *device_supervisor(Device *device, Error *error);

/* Sees that the worker has the slab before the next job. */
void device_lend_slab(Device *device, Slab *slab);
void device_forget_slab(Device *device, const Slab *slab);
