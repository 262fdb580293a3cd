/* Everything that runs jobs: the devices, and the accounts that they share. It knows nothing of
 * connections or of the protocol. On the loop's thread. */
#pragma once

#include "daemon/jobs/device.h"
#include "daemon/support/config.h"

struct Engine {
    uv_loop_t *loop;
    const Config *config;
    Device *devices; /* those with a problem too */
    size_t device_count;
    uint64_t last_id;
    uint64_t host_memory_in_use;
    List pools;     /* those that have slabs */
    Table names;    /* see names.h */
    Owner *commons; /* of the named arrays' memory */
    List woken;     /* of Waiter, for the next turn */
};

/* Blocks while it looks for devices. */
void engine_open(Engine *engine, uv_loop_t *loop, const Config *config);

/* For slabs, pipelines and arrays. Never 0, and never the same twice. */
static inline uint64_t engine_new_id(Engine *engine)
{
    return ++engine->last_id;
}

/* An empty name means the default. A device that was asked for is never swapped for another. */
Device *engine_find_device(Engine *engine, Text name, Error *error);

/* Collects outcomes and sends jobs; the loop calls it on every turn. Says whether it did either.
 * With `before_sleep`, a later outcome wakes the loop. */
bool engine_turn(Engine *engine, bool before_sleep);

/* How long after its last event the loop should look for more, rather than sleep. */
uint64_t engine_poll_window_ns(const Engine *engine);

size_t engine_unfinished_jobs(const Engine *engine);

/* Ends all jobs and workers. They have gone when engine_has_workers says so. */
void engine_close(Engine *engine);
bool engine_has_workers(const Engine *engine);

/* After every owner has gone, outside the loop. */
void engine_free(Engine *engine);
