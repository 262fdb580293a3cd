/*
 * The front's half of the pipeline cache: what it knows of each kernel that a worker has built,
 * and how to have the next worker build it again. On the loop's thread.
 *
 * A Pipeline is counted. The cache keeps unused ones until they outgrow its budget.
 */
#pragma once

#include "daemon/backends/signature.h"
#include "daemon/jobs/offences.h"
#include "daemon/jobs/source.h"
#include "daemon/jobs/waiter.h"
#include "daemon/support/table.h"

typedef struct Device Device;

/* Everything that shapes the code. */
typedef struct PipelineSpec {
    Source *source;
    Text kernel;    /* empty asks for the names of the source's kernels instead */
    Text defines;   /* #define lines */
    Text constants; /* a MessagePack map from names to lists of numbers, or empty */
    bool fast_math;
    bool checks_accesses;
    bool is_builtin; /* so it is trusted not to fault */
} PipelineSpec;

typedef enum PipelineState {
    PIPELINE_BUILDING,
    PIPELINE_READY,
    PIPELINE_FAILED
} PipelineState;

typedef struct Pipeline {
    ListNode idle_node;
    size_t references;
    Device *device;
    uint64_t id;
    Digest key;
    Source *source;
    char *kernel;
    Buffer spec;  /* as it goes to the worker */
    List waiters; /* woken when it is built, or has failed */
    PipelineState state;
    bool is_requested; /* of the present worker */
    bool is_loaded;    /* in the present worker */
    bool is_builtin;
    unsigned probation; /* the jobs that it has to finish before it runs beside others */
    Offences offences;
    /* Of the last job that began with it. */
    uint64_t last_run_ns;
    double last_threads;

    Signature signature;
    Buffer kernel_names; /* each ends in a NUL */
    Error error;
    bool was_compiled;
    uint64_t build_ns;
} Pipeline;

typedef struct PipelineCache {
    Table by_key;
    Table by_id;
    List idle;
    uint64_t idle_weight;
    uint64_t memory_hits;
    uint64_t disk_hits;
    uint64_t compiles;
} PipelineCache;

/* With a reference for the caller. It starts building if it is new. */
Pipeline *pipeline_get(Device *device, const PipelineSpec *spec);
Pipeline *pipeline_retain(Pipeline *pipeline);
void pipeline_release(Pipeline *pipeline);

/* Whether the present worker has it. If not, it is asked to build it. */
bool pipeline_ensure_loaded(Pipeline *pipeline);

/* Takes the worker's CONTROL_BUILT. */
void pipelines_on_built(Device *device, uint64_t id, const Object *reply);

/* After a worker has gone: unfinished builds go to the next one. */
void pipelines_on_worker_exit(Device *device);

void pipelines_fail_unfinished(Device *device, const Error *error);
void pipelines_free(Device *device);
