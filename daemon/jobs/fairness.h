/*
 * The jobs that are ready for a device, and which of them is next. On the loop's thread.
 *
 * A higher priority goes first, but one that has been passed over for long gets a turn. Within a
 * priority, the client that has had the least time on the device goes first. Time spent idle earns
 * it nothing. A turn lasts for some microseconds, so that a device finds one client's small jobs
 * side by side. A client's own jobs go in the order in which they became ready.
 */
#pragma once

#include "proto/list.h"

typedef struct Job Job;

typedef enum Priority {
    PRIORITY_LOW,
    PRIORITY_NORMAL,
    PRIORITY_HIGH,
    PRIORITY_COUNT
} Priority;

extern const char *const priority_names[PRIORITY_COUNT];

/* One client's jobs of one priority. Zeroed, it is new. */
typedef struct Share {
    ListNode node;
    List ready;
    uint64_t used_ns;
} Share;

typedef struct Level {
    List shares;          /* those with a job, by the time that they have used */
    uint64_t floor_ns;    /* what the share that went last had used when its turn began */
    const Share *in_turn; /* only compared: the one that went last */
    uint64_t passed_jobs;
    uint64_t passed_since_ns;
    uint64_t last_turn_ns;
} Level;

/* `is_returning` puts it before its client's other jobs. */
void fairness_add(Job *job, bool is_returning);
void fairness_remove(Job *job);

/* The job of the highest priority, and one that has waited too long behind such; or NULL. */
Job *fairness_first(const Level levels[PRIORITY_COUNT]);
Job *fairness_starved(const Level levels[PRIORITY_COUNT], uint64_t now);

/* The first of the next few jobs of one priority that `fits`, or NULL. */
Job *fairness_find(const Level *level, bool (*fits)(const Job *job));

/* For a job that goes to the device: charges its client the time that it is expected to take. */
void fairness_charge(Job *job, uint64_t now);

/* When it has left the device: corrects that charge. */
void fairness_settle(Job *job, uint64_t used_ns);
