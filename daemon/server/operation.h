/* A call on a resident array's bytes. It is a job, so it keeps its place among the kernels that use
 * the array, but it leaves no history. */
#pragma once

#include "daemon/server/call.h"

/* Its job holds the array, and it holds `host` itself. */
typedef struct Operation {
    Call *call; /* NULL for a write-back that nobody has asked for yet */
    Array *array;
    Array *host; /* the other side of the copy */
    Job *job;
    uint64_t mapping; /* its id, for a map */
    Waiter waiter;
    /* When the array is made: adds the steps, and enqueues. Or fails, with the job's error set. */
    bool (*plan)(struct Operation *operation);
    /* When the job has ended, with any error in the call. Ends in operation_finish. */
    void (*on_ended)(struct Operation *operation);
} Operation;

/* Takes its place on the array. */
Operation *operation_create(Owner *owner, Call *call, Array *array,
                            void (*on_ended)(Operation *operation));

void operation_start(Operation *operation, bool (*plan)(Operation *operation));

/* Between `host` and as many bytes at `offset` in the array. */
void operation_add_copy(Operation *operation, uint64_t offset, bool to_host);

/* Answers the call, and frees the operation. `descriptor` may be -1. */
void operation_finish(Operation *operation, int descriptor);

/* The resident array that the call's `id` or `name` means. */
Array *operation_find_array(Call *call);
