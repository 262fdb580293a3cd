/* An array: counted memory with a type and a shape, and the jobs that wait for it. Its client
 * and each job that uses it hold a reference. On the loop's thread. */
#pragma once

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

typedef struct Array {
    size_t references;
    ArrayKind kind;
    Dtype dtype;
    Shape shape;
    uint64_t size;
    Block block;
    Device *device; /* of a resident array */
    UseQueue queue;
    struct Array *mirror; /* the shared copy that its client sees while it is mapped */
    bool mirror_is_writable;
} Array;

/* With one reference. Its contents are whatever the memory last held. */
Array *array_create(Pool *pool, ArrayKind kind, Dtype dtype, const Shape *shape, Error *error);

/* An inline array of bytes. */
Array *array_create_bytes(Pool *pool, uint64_t size, Error *error);

Array *array_retain(Array *array);
void array_release(Array *array);
