/* The end of a submitted job: its result, the method `wait`, and the result's expiry. A result's
 * file has an error as its head, or else the result as its body. */
#include "daemon/server/submission.h"

#include "daemon/history/spool.h"
#include "daemon/server/methods.h"
#include "daemon/support/log.h"
#include "daemon/support/memory.h"
#include "daemon/support/offload.h"

#include <inttypes.h>

/* Each round of expiry reads the whole folder, so results go a hundredth of their time late. */
#define EXPIRIES_IN_A_LIFETIME 100

static const char *folder_of(const Submissions *all)
{
    return all->server->paths->spool_folder.text;
}

Submission *submission_create(Submissions *all, uint64_t number)
{
    Submission *submission = NEW(Submission);
    *submission = (Submission){.all = all, .number = number};
    return submission;
}

void submission_free(Submission *submission)
{
    table_remove(&submission->all->by_number, submission->number);
    waiters_wake(&submission->waiters);
    buffer_free(&submission->head);
    offload_free(submission->all->server->loop, &submission->result);
    error_clear(&submission->outcome);
    error_clear(&submission->storing);
    free(submission);
}

static void on_expiry_due(uv_timer_t *timer)
{
    submissions_expire(timer->data);
}

static void expire_within(Submissions *all, double seconds)
{
    uv_handle_t *timer = (uv_handle_t *)&all->expiry;
    double least = all->server->config->keep_results / EXPIRIES_IN_A_LIFETIME;
    uint64_t milliseconds = (uint64_t)((seconds > least ? seconds : least) * 1000) + 1;
    if (!uv_is_closing(timer) &&
        (!uv_is_active(timer) || milliseconds < uv_timer_get_due_in(&all->expiry))) {
        uv_timer_start(&all->expiry, on_expiry_due, milliseconds, 0);
    }
}

static void remove_old_results(void *context)
{
    Submissions *all = context;
    all->next_expiry = spool_expire(folder_of(all), all->server->config->keep_results);
}

static void on_old_results_removed(void *context)
{
    Submissions *all = context;
    all->is_expiring = false;
    if (all->next_expiry > 0) {
        expire_within(all, all->next_expiry);
    }
}

void submissions_expire(Submissions *submissions)
{
    if (submissions->is_expiring) {
        expire_within(submissions, 0);
        return;
    }
    submissions->is_expiring = true;
    offload(submissions->server->loop, UINT64_MAX, remove_old_results, on_old_results_removed,
            submissions);
}

/* Where there is no room for the result, the job stays for the next daemon, unless it is unwanted.
 */
static void store_result(void *context)
{
    Submission *submission = context;
    const char *folder = folder_of(submission->all);
    Buffer head = {0};
    /* No later daemon looks at a job that has a result. */
    history_flush(submission->all->server->history);
    if (submission->outcome.code) {
        Container map = encode_map(&head);
        encode_error_entries(&map, &submission->outcome);
    }
    if (!spool_write(folder, submission->number, SPOOL_RESULT, text_of_buffer(&head),
                     text_of_buffer(&submission->result), &submission->storing) &&
        submission->outcome.code == ERROR_CANCELLED) {
        spool_remove_job(folder, submission->number);
    }
    buffer_free(&head);
}

static void on_result_stored(void *context)
{
    Submission *submission = context;
    Submissions *all = submission->all;
    all->server->open_calls--;
    error_clear(&all->problem);
    if (!submission->storing.code) {
        expire_within(all, all->server->config->keep_results);
        submission_free(submission);
        return;
    }
    error_set(&all->problem, ERROR_SYSTEM, "%s; that result lasts only until the daemon stops",
              error_message(&submission->storing));
    log_line("%s", error_message(&all->problem));
    submission->is_kept_in_memory = true;
    waiters_wake(&submission->waiters);
}

void submission_end(Submission *submission, Error *outcome, Buffer *result)
{
    Server *server = submission->all->server;
    submission->outcome = *outcome;
    submission->result = buffer_take(result);
    *outcome = (Error){0};
    server->open_calls++;
    offload(server->loop, UINT64_MAX, store_result, on_result_stored, submission);
}

/* On another thread. */
static void read_result(void *context)
{
    Call *call = context;
    SpoolFile file;
    Message failure = {0};
    SpoolReading reading = spool_read(call->server->paths->spool_folder.text, call->job,
                                      SPOOL_RESULT, &file, &call->error);
    if (reading == SPOOL_MISSING) {
        error_set(&call->error, ERROR_BAD_ARGUMENT,
                  "there is no job %" PRIu64 " to wait for: none was submitted, or its result is "
                  "older than %g s (keep_results)",
                  call->job, call->server->config->keep_results);
    } else if (reading == SPOOL_SOUND && file.head.size > 0) {
        buffer_append(&failure.frame, file.head.data, file.head.size);
        if (message_decode(&failure, &call->error)) {
            decode_error(&failure.root, &call->error);
        }
    } else if (reading == SPOOL_SOUND) {
        buffer_append(call_result(call), file.body.data, file.body.size);
    }
    message_free(&failure);
    buffer_free(&file.contents);
}

static void copy_result(void *context)
{
    Call *call = context;
    const Submission *submission = call->context;
    if (submission->outcome.code) {
        error_copy(&call->error, &submission->outcome);
    } else {
        buffer_append(call_result(call), submission->result.data, submission->result.size);
    }
}

static void on_result_ready(void *call)
{
    call_reply(call);
}

static void answer_wait(Call *call)
{
    call->context = table_get(&call->server->submissions->by_number, call->job);
    const Submission *submission = call->context;
    if (call->server->phase == SERVER_ENDING && !(submission && submission->is_kept_in_memory)) {
        error_set(&call->error, ERROR_NO_DAEMON,
                  "the daemon stopped; job %" PRIu64 " is on disk, so wait for it again",
                  call->job);
        call_fail(call);
        return;
    }
    /* Its size is not known yet, so a client's results are read one at a time. */
    call_hold(call, GIB);
    offload(call->server->loop, UINT64_MAX, submission ? copy_result : read_result, on_result_ready,
            call);
}

/* Calls `next` when the job's end has been stored, or has been found not to be storable. */
static void park_until_stored(Call *call, uint64_t job, void (*next)(Call *call))
{
    Submission *submission = table_get(&call->server->submissions->by_number, job);
    bool has_to_wait = submission && !submission->is_kept_in_memory;
    call_park(call, has_to_wait ? &submission->waiters : &call->server->engine.woken, next);
}

bool method_wait(Call *call)
{
    call->job = object_uint(call_field(call, "job"));
    park_until_stored(call, call->job, answer_wait);
    return true;
}

void submissions_reply_when_stored(Call *call, uint64_t job)
{
    if (table_get(&call->server->submissions->by_number, job)) {
        park_until_stored(call, job, call_reply);
    } else {
        call_reply(call);
    }
}
