/*
 * Submitted jobs, which outlast their client and the daemon. A job is on disk before `submit` is
 * answered and before it runs, and its result is before a `wait` is. See spool.h for the files.
 */
#pragma once

#include "daemon/server/call.h"

typedef struct Submissions Submissions;

/* Blocks while it queues the jobs that an earlier daemon left. Returns the highest number on disk.
 */
uint64_t submissions_open(Server *server);

/* For the end: tells those who wait that the daemon is going; stops the timer; frees the rest. */
void submissions_dismiss_waiters(Submissions *submissions);
void submissions_close(Submissions *submissions);
void submissions_free(Submissions *submissions);

/* Whether there are some that the next daemon would not find as they are. */
bool submissions_are_in_memory(const Submissions *submissions);

/* Of every submitted job. */
const Owner *submissions_owner(const Submissions *submissions);

/* Why the latest result could not be written, or "". */
const char *submissions_problem(const Submissions *submissions);

/* Whether a job that ends so was only cut off by the daemon's stop, and is the next one's. */
bool submission_is_left_for_later(const Server *server, const Error *outcome);

/* Sends the result that the call already has: at once, or if the job was submitted, when its end is
 * on disk. */
void submissions_reply_when_stored(Call *call, uint64_t job);
