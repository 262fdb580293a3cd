#include "daemon/server/stop.h"

#include "daemon/calls/backpressure.h"
#include "daemon/server/connection.h"
#include "daemon/streams/streams.h"

#include <inttypes.h>
#include <unistd.h>

#define LONGEST_LIST (2 * KIB)

typedef struct Holdings {
    size_t arrays;
    uint64_t bytes;
    size_t locks;
    size_t jobs;
    uint64_t first_job;
} Holdings;

/* See resumption.c. */
static bool would_run_again(const Job *job)
{
    bool would = job->outlasts_daemon;
    for (size_t index = 0; would && index < job->use_count; index++) {
        const Use *use = job->uses[index];
        bool is_output = use->array->id == job->number;
        bool is_changing = job->phase == JOB_IN_FLIGHT && (use->flags & REGION_WRITTEN);
        would = !use->array->name_key || (names_holder_of(&job->owner->engine->names, use->array) &&
                                          (is_output ? use->array->is_resumable : !is_changing));
    }
    return would;
}

static Holdings holdings_of(const Owner *owner)
{
    Holdings held = {0};
    size_t cursor = 0;
    for (const Array *array; (array = table_next(&owner->arrays, &cursor));) {
        /* A frame is read-only, and is saved with its stream. */
        bool is_own = array->kind == ARRAY_RESIDENT && !array->is_read_only;
        held.arrays += is_own;
        held.bytes += is_own ? array->size : 0;
    }
    cursor = 0;
    for (const Mapped *mapped; (mapped = table_next(&owner->mappings, &cursor));) {
        held.locks += mapped->lock != NULL;
    }
    LIST_EACH(node, &owner->jobs) {
        const Job *job = LIST_ITEM(node, Job, owner_node);
        if (job->number && !job->cancelled_for && !would_run_again(job)) {
            held.first_job = held.jobs++ == 0 ? job->number : held.first_job;
        }
    }
    return held;
}

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static void list_holdings(const Owner *owner, Buffer *lines)
{
    Holdings held = holdings_of(owner);
    if (held.arrays + held.locks + held.jobs == 0 || lines->size > LONGEST_LIST) {
        return;
    }
    buffer_printf(lines, "\n  %s", owner_name(owner));
    if (owner->process) {
        buffer_printf(lines, " (process %d)", owner->process);
    }
    const char *joint = ": ";
    if (held.arrays > 0) {
        buffer_printf(lines, "%s%zu resident array%s of %s", joint, held.arrays,
                      plural(held.arrays), size_text(held.bytes).text);
        joint = "; ";
    }
    if (held.locks > 0) {
        buffer_printf(lines, "%sits changes to %zu locked array%s", joint, held.locks,
                      plural(held.locks));
        joint = "; ";
    }
    if (held.jobs > 0) {
        buffer_printf(lines, "%sjob %" PRIu64, joint, held.first_job);
    }
    if (held.jobs > 1) {
        buffer_printf(lines, " and %zu more", held.jobs - 1);
    }
    buffer_append_text(lines,
                       lines->size > LONGEST_LIST ? "\n  'metalctl top' shows any others" : "");
}

static bool refuse_if_any(Call *call, ErrorCode code, Buffer *lines, const char *remedy)
{
    if (lines->size > 0) {
        error_set(&call->error, code,
                  "stopping would lose this:%s\n%s, or stop it anyway with `force`.",
                  buffer_text(lines), remedy);
    }
    buffer_free(lines);
    return !call->error.code;
}

static bool check_other_clients(Call *call)
{
    Buffer lines = {0};
    LIST_EACH(node, &call->front->callers) {
        const Caller *caller = LIST_ITEM(node, Caller, node);
        if (caller->owner && caller != call->caller) {
            list_holdings(caller->owner, &lines);
        }
    }
    list_holdings(submissions_owner(server_of(call)->submissions), &lines);
    return refuse_if_any(call, ERROR_BAD_ARGUMENT, &lines,
                         "Wait for those programs and jobs to end");
}

static bool check_all_is_written(Call *call)
{
    Buffer lines = {0};
    saving_list_failures(call->front->saving, &lines);
    streams_list_failures(call->front->streams, &lines);
    const char *problem = submissions_problem(server_of(call)->submissions);
    buffer_printf(&lines, "%s%s", problem[0] ? "\n  " : "", problem);
    return refuse_if_any(call, ERROR_SYSTEM, &lines, "Make room");
}

static void stop_now(Call *call)
{
    Server *server = server_of(call);
    connection_of(call)->stays_until_exit = true;
    Container map = encode_map(&call->reply);
    encode_int(map_entry(&map, "pid"), getpid());
    call_reply(call);
    if (server->front.phase == FRONT_RUNNING) {
        server_stop(server, "a client asked");
    }
}

/* Others may have come while the arrays were being saved. */
static void on_flushed(Call *call)
{
    if (call->front->phase != FRONT_RUNNING ||
        (check_other_clients(call) && check_all_is_written(call))) {
        stop_now(call);
    } else {
        call_reply(call);
    }
}

bool method_stop(Call *call)
{
    Server *server = server_of(call);
    if (call->front->phase != FRONT_RUNNING || object_is_true(call_field(call, "force"))) {
        stop_now(call);
        return true;
    }
    if (!check_other_clients(call)) {
        return false;
    }
    server_flush(server);
    call_park(call, &server->stop_requests, on_flushed);
    return true;
}
