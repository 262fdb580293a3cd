/* One submitted job, from `submit` until its result is on disk, and what they all share. Only
 * submissions.c and submission.c use this. */
#pragma once

#include "daemon/server/submissions.h"

typedef struct Submission {
    Submissions *all;
    uint64_t number;
    Call *asker;     /* of `submit`, until that is answered */
    struct Run *run; /* until it is started */
    Buffer head;     /* of its file, while that is written */
    uint64_t size;   /* of its request */
    List waiters;
    Error outcome;
    Buffer result;
    Error storing; /* why the result is not on disk */
    bool is_kept_in_memory;
} Submission;

struct Submissions {
    Server *server;
    Owner *owner;
    Table by_number;
    uint64_t request_bytes; /* of those that have not ended */
    uv_timer_t expiry;
    double next_expiry;
    bool is_expiring;
    Error problem;
};

Submission *submission_create(Submissions *all, uint64_t number);
void submission_free(Submission *submission);

/* Takes the outcome, and the result unless that is an error. */
void submission_end(Submission *submission, Error *outcome, Buffer *result);

void submissions_expire(Submissions *submissions);
