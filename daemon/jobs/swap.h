/* Arrays that trade contents after each round of a job: each takes those of the next, and the last
 * those of the first. Nothing is copied until the end, since the steps change their bindings
 * instead. On the loop's thread. */
#pragma once

#include "daemon/jobs/job.h"

typedef struct Swap {
    Array *arrays[LONGEST_SWAP];
    size_t count;
} Swap;

/* After job_end_rounds. Steps that are added later find each array as the last swap left it. */
bool swap_add(Job *job, const Swap *swap, Error *error);
