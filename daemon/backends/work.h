/*
 * A job as a device sees it: steps over regions of memory, already checked and packed.
 *
 * The front writes these records with ids. The worker puts the back end's handles in their
 * place, and owns the Work until the back end reports it finished.
 */
#pragma once

#include "daemon/msl/runtime/resources.h"
#include "proto/dtype.h"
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
    uint32_t flags;
    uint32_t successor; /* the region that takes its place in the next round; mostly itself */
} Region;

/* The most regions that may take each other's places in turn. */
#define LONGEST_SWAP 4

/* After a multiple of this many rounds, every swap is back where it began. */
#define SWAP_PERIOD 12
_Static_assert(LONGEST_SWAP == 4, "SWAP_PERIOD is the least common multiple up to it");

typedef enum BindingKind {
    BINDING_NONE,   /* for a disabled parameter */
    BINDING_REGION, /* `size` bytes at `offset` in a region */
    BINDING_VALUE,  /* `size` bytes at `offset` in the work's values */
    BINDING_SAMPLER,
    BINDING_THREADGROUP /* `size` bytes, a multiple of THREADGROUP_ALIGNMENT */
} BindingKind;

#define THREADGROUP_ALIGNMENT 32

/* Where a struct holds a pointer. Only the back end knows addresses, so it writes one there before
 * each dispatch. */
typedef struct PointerPlace {
    uint32_t holder; /* the parameter's position */
    uint32_t offset; /* in that parameter's binding */
} PointerPlace;

/* The most pointers in the structs of one dispatch. */
#define MAX_LINKS 128

typedef struct Binding {
    BindingKind kind;
    uint32_t region;
    uint64_t offset;
    uint64_t size;
    Dtype counter; /* of a value that is the round's number; otherwise DTYPE_RAW */

    union {
        TextureFormat texture; /* of a region that is given to a texture */
        SamplerState sampler;
        PointerPlace link; /* of a region that a struct points to */
    };
} Binding;

/* Of two that are in regions. */
static inline bool bindings_overlap(const Binding *left, const Binding *right)
{
    return left->region == right->region && left->offset < right->offset + right->size &&
           right->offset < left->offset + left->size;
}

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
    STEP_DISPATCH, /* one binding for each parameter of the signature, in its order; then links */
    STEP_COPY,     /* from the first binding to the second */
    STEP_FILL      /* zeros into the one binding, which is a whole region */
} StepKind;

/* What a dispatch computes, where a library may do that faster. A back end that has no such
 * library, or one that declines, runs the kernel as for any other dispatch. */
typedef enum LibraryCall {
    CALL_NONE,
    CALL_MATMUL /* see product.h */
} LibraryCall;

/* Each step sees all that the steps before it wrote. None is empty. */
typedef struct Step {
    StepKind kind;
    uint32_t first_binding;
    uint32_t binding_count;
    Handle pipeline;
    Grid grid;
    LibraryCall call;
} Step;

/* The steps from `first` up to `end` run `count` times. */
typedef struct Rounds {
    uint64_t first;
    uint64_t end;
    uint64_t count;
} Rounds;

typedef struct Work {
    Region *regions;
    size_t region_count;
    Step *steps;
    size_t step_count;
    Binding *bindings;
    char *values;
    Rounds rounds;
    uint32_t number; /* on its lane; see LaneProgress */
    uint64_t client; /* the same for all works of one connection */
    /* Where work_next_step has come to. */
    size_t next_step;
    uint64_t round;
    uint64_t dispatches;
    /* The back end sets the rest. */
    void *pending;
    Error error;
    bool device_lost; /* the error leaves this process unable to use the device */
    uint64_t run_ns;
    uint64_t transfer_ns;
} Work;

typedef struct Links {
    const Binding *begin;
    const Binding *end;
} Links;

static inline Links step_links(const Work *work, const Step *step, size_t parameter_count)
{
    const Binding *bindings = work->bindings + step->first_binding;
    return (Links){bindings + parameter_count, bindings + step->binding_count};
}

/* Gives each step in turn, then NULL. It changes the bindings and values for each round, so use
 * them before the next call. */
const Step *work_next_step(Work *work);

/* Passes over whole rounds that were run by other means, after the last step of one. */
void work_skip_rounds(Work *work, uint64_t count);

/* From any step of the rounds, goes back to before the first. */
void work_restart_rounds(Work *work);

/* Whether a dispatch came before the latest one, so that a failure leaves arrays half way. */
static inline bool work_is_under_way(const Work *work)
{
    return work->dispatches > 1;
}
