/*
 * A job as a device sees it: steps over regions of memory, already checked and packed.
 *
 * The front writes these records with ids. The worker puts the back end's handles in their
 * place, and owns the Work until the back end reports it finished.
 */
#pragma once

#include "proto/error.h"

/* Every region starts at a multiple of this. */
#define REGION_ALIGNMENT 256

typedef union Handle {
    uint64_t id;
    void *object;
} Handle;

typedef enum RegionFlag {
    REGION_READ =
        1 << 0, /* what it held is an input; else an inline or shared one is written whole */
    REGION_WRITTEN = 1 << 1,
    REGION_STREAMED = 1 << 2 /* each byte is touched once, so a copy nearer the device is no gain */
} RegionFlag;

/* One array. No two regions of a job overlap. An empty one still has REGION_ALIGNMENT bytes. */
typedef struct Region {
    Handle memory;
    uint64_t offset;
    uint64_t size;
    uint64_t flags;
} Region;

typedef enum BindingKind {
    BINDING_NONE,       /* for a disabled parameter */
    BINDING_REGION,     /* `size` bytes at `offset` in a region */
    BINDING_VALUE,      /* `size` bytes at `offset` in the work's values */
    BINDING_THREADGROUP /* `size` bytes, a multiple of THREADGROUP_ALIGNMENT */
} BindingKind;

#define THREADGROUP_ALIGNMENT 32

typedef struct Binding {
    BindingKind kind;
    uint32_t region;
    uint64_t offset;
    uint64_t size;
} Binding;

/* Exactly `threads` run, so groups at the far edges may be smaller. No extent is 0. */
typedef struct Grid {
    uint32_t threads[3];
    uint32_t group_size[3];
} Grid;

static inline uint64_t volume_of(const uint32_t extents[3])
{
    return (uint64_t)extents[0] * extents[1] * extents[2];
}

typedef enum StepKind {
    STEP_DISPATCH, /* one binding for each parameter of the pipeline's signature, in its order */
    STEP_COPY,     /* from the first binding to the second */
    STEP_FILL      /* zeros into the one binding, which is a whole region */
} StepKind;

/* Each step sees all that the steps before it wrote. None is empty. */
typedef struct Step {
    StepKind kind;
    uint32_t first_binding;
    Handle pipeline;
    Grid grid;
} Step;

typedef struct Work {
    Region *regions;
    size_t region_count;
    Step *steps;
    size_t step_count;
    Binding *bindings;
    const char *values;
    size_t first_repeated; /* the steps from here on run `repeat` times */
    uint64_t repeat;

    /* The back end sets the rest. */
    void *pending;
    Error error;
    bool device_lost; /* the error leaves this process unable to use the device */
    uint64_t run_ns;
    uint64_t transfer_ns;
} Work;

/* The step at `turn`, counting repeats, or NULL after the last. */
static inline const Step *work_step(const Work *work, uint64_t turn)
{
    if (turn < work->step_count) {
        return &work->steps[turn];
    }
    size_t repeated = work->step_count - work->first_repeated;
    turn -= work->first_repeated;
    return turn < repeated * work->repeat ? &work->steps[work->first_repeated + turn % repeated]
                                          : NULL;
}
