/* A job's steps and options without its arrays and pipelines, from which more such jobs are made.
 * A pattern is a Job that holds no reference and is in no list. On the loop's thread. */
#pragma once

#include "daemon/jobs/job.h"

/* Of a job that has all its steps. */
void job_make_pattern(Job *pattern, const Job *job);
void job_free_pattern(Job *pattern);

/* Fills a new job, which can then only be enqueued. It is given an array for each of the pattern's
 * uses and each of its pipelines, in their order, and takes references of its own. */
void job_follow_pattern(Job *job, const Job *pattern, Array *const *arrays,
                        Pipeline *const *pipelines);
