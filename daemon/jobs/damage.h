/*
 * Arrays that a job has left half written. Reading such a part is an error until it has been
 * overwritten, or for a job that accepts it. What one client accepts of a named array still stops
 * the others, unless that job also writes it. On the loop's thread.
 */
#pragma once

#include "daemon/jobs/job.h"

/* When its turn has come. A refusal is left in the job. */
bool damage_check(Job *job);

/* For a job that was stopped after it had begun. */
void damage_mark(const Job *job);

/* For a job that has succeeded. */
void damage_mend(const Job *job);

static inline bool array_is_damaged(const Array *array)
{
    return array->damage.begin < array->damage.end;
}

/* False, with the cause, for an array that will never be made. */
bool damage_check_made(const Array *array, Error *error);
