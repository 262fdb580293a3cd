/* An array: counted memory with a type and a shape, and the jobs that wait for it. Its client
 * and each job that uses it hold a reference. On the loop's thread. */
#pragma once

#include "daemon/jobs/pipeline.h"
#include "daemon/jobs/pool.h"
#include "proto/dtype.h"

typedef enum ArrayKind {
    ARRAY_INLINE, /* holds a message's data, or a temporary, for one job */
    ARRAY_SHARED,
    ARRAY_RESIDENT
} ArrayKind;

typedef struct Use Use;

/* The jobs that use an array, in the order of their arrival. See ordering.h. */
typedef struct UseQueue {
    List uses;
    Use *first_waiting;
    size_t granted[2]; /* by whether they write */
    size_t passed[2];  /* those of them that are already on the lane of `lane_device` */
    const Device *lane_device;
} UseQueue;

/* Bytes from `begin` up to `end`. */
typedef struct ByteRange {
    uint64_t begin;
    uint64_t end;
} ByteRange;

static inline bool ranges_overlap(ByteRange left, ByteRange right)
{
    return larger(left.begin, right.begin) < smaller(left.end, right.end);
}

/* The least range that holds both. */
static inline ByteRange ranges_join(ByteRange left, ByteRange right)
{
    if (left.begin == left.end || right.begin == right.end) {
        return left.begin == left.end ? right : left;
    }
    return (ByteRange){smaller(left.begin, right.begin), larger(left.end, right.end)};
}

/* The result of a job has a place in the order, and maybe a name, before it has a shape. */
typedef enum ArrayState {
    ARRAY_MADE,
    ARRAY_PROMISED, /* it has no type, shape or memory yet */
    ARRAY_FORSAKEN  /* the job that was to make it has failed */
} ArrayState;

typedef struct Array {
    size_t references;
    ArrayKind kind;
    ArrayState state;
    List waiters; /* while it is promised */
    Dtype dtype;
    Shape shape;
    uint64_t size;
    Block block;
    Device *device; /* of a resident array */
    UseQueue queue;
    ByteRange damage;    /* what a job has left half written; see damage.h */
    uint64_t damaged_by; /* that job's number, or 0 */
    /* The type of a kernel's output that has structs or padding, and the pipeline that holds that
     * type. The array is then raw bytes, with one element along its last axis. */
    const Type *element;
    Pipeline *element_holder;
    bool is_named;
    bool is_pending;        /* the job that got it its name has not ended */
    struct Array *replaced; /* which gets the name back if this one is forsaken */
} Array;

/* With one reference. Its contents are whatever the memory last held. */
Array *array_create(Pool *pool, ArrayKind kind, Dtype dtype, const Shape *shape, Error *error);

/* An inline array of bytes. */
Array *array_create_bytes(Pool *pool, uint64_t size, Error *error);

/* With one reference, until array_allocate or array_forsake. Either wakes those who wait for it,
 * on the engine's next turn. */
Array *array_promise(ArrayKind kind, Device *device);
bool array_allocate(Array *array, Pool *pool, Dtype dtype, const Shape *shape, Error *error);
void array_forsake(Array *array, Engine *engine, uint64_t job);

Array *array_retain(Array *array);
void array_release(Array *array);
