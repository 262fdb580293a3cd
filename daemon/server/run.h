/*
 * A request that becomes a job: a kernel's run, a command list, or a put or get of an array. It
 * may wait between any two of these:
 *
 *   read -> its arrays are made, its kernels built -> plan -> built-ins built -> pack -> queue ->
 * reply
 */
#pragma once

#include "daemon/history/row.h"
#include "daemon/server/invocation.h"

typedef struct Run Run;

typedef struct RunKind {
    bool is_numbered; /* it has a row in the history */
    /* Fills in the invocations, the values, `name` and `label`, and any named outputs of its own.
     */
    bool (*read)(Run *run, const Scope *scope, Error *error);
    bool (*plan)(Run *run, Error *error);
    void (*write_result)(const Run *run, Container *result); /* on any thread */
    void (*free)(Run *run);                                  /* may be NULL */
} RunKind;

extern const RunKind run_of_kernel;
extern const RunKind run_of_list;

struct Run {
    ListNode node;
    const RunKind *kind;
    Call *call; /* NULL once it has been answered */
    Server *server;
    Invocation *invocations;
    size_t invocation_count;
    const BuildOptions *shared_build; /* what a list gives to its steps, or NULL */
    Values values;                    /* those that are no invocation's */
    void *own;                        /* the kind's */
    Buffer name;                      /* for the history */
    Buffer label;                     /* for errors */
    Plan plan;
    Priority asked_priority;
    bool is_planned;
    bool is_submitted; /* it outlasts the daemon */
    Waiter waiter;
    Pipeline *awaited;
    Row row; /* its texts point into the request and the run */
    bool is_recorded;
    char client[sizeof((Owner *)NULL)->name];
    DigestText source_hash;
    uint64_t arrived_ns;
    _Atomic uint64_t packing_ns;
};

/* Who asks, and when. */
typedef struct Origin {
    uint64_t job; /* 0 for the next number */
    uint64_t time_us;
    Text client;
    int process;
} Origin;

Origin origin_of(const Call *call);

/* Reads the call, and takes its place on its arrays as a job of `owner`. NULL if it was refused;
 * the call has then been answered. */
Run *run_create(Call *call, const RunKind *kind, const Scope *scope, Owner *owner, Origin origin);

/* Lets it go on, or ends it if its job has been given an error. */
void run_start(Run *run);

/* Both, for a client's own call. */
bool run_call(Call *call, const RunKind *kind);

/* Gives it its job, with nothing in it yet. A RunKind's `read` may, if it also fills it. */
Job *run_begin_job(Run *run, Owner *owner, Device *device);

/* For RunKind: the result of a job with kernels. */
void run_write_result(const Run *run, Container *result);

/* Each invocation's values, then the run's own, then NULL. */
static inline Values *run_values(Run *run, size_t index)
{
    if (index < run->invocation_count) {
        return &run->invocations[index].values;
    }
    return index == run->invocation_count ? &run->values : NULL;
}

/* In run_setup.c: the job, with its device, its options, its places and its named outputs. */
bool run_create_job(Run *run, Owner *owner, Error *error);
bool run_add_named_output(Run *run, Text parameter, Text name, Error *error);
