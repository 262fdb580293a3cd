/* The start of submitted jobs: the method `submit`, and those that an earlier daemon left. A job's
 * file has its request as its body. Its head says who sent it, and has the libraries that it uses.
 */
#include "daemon/server/submission.h"

#include "daemon/history/spool.h"
#include "daemon/server/methods.h"
#include "daemon/server/run_record.h"
#include "daemon/support/log.h"
#include "daemon/support/memory.h"
#include "daemon/support/offload.h"

#include <inttypes.h>

bool submission_is_left_for_later(const Server *server, const Error *outcome)
{
    bool was_cut_off = outcome->code == ERROR_INTERRUPTED ||
                       (outcome->code == ERROR_CANCELLED &&
                        text_starts_with(text_of(error_message(outcome)), DAEMON_STOPPED));
    return server->phase == SERVER_ENDING && was_cut_off;
}

static void on_answer(Call *call)
{
    Submission *submission = call->context;
    submission->all->request_bytes -= submission->size;
    if (submission->asker) {
        submission->asker->job = call->job;
        error_copy(&submission->asker->error, &call->error);
        call_fail(submission->asker);
        submission_free(submission);
    } else if (submission_is_left_for_later(call->server, &call->error)) {
        submission_free(submission);
    } else {
        submission_end(submission, &call->error, &call->reply);
    }
}

/* Takes the request. NULL if it was refused, and the submission has then been seen to. */
static Run *create_run(Submission *submission, Message *request, const Scope *scope, Origin origin)
{
    Submissions *all = submission->all;
    submission->size = submission->asker ? submission->asker->request_bytes : request->frame.size;
    all->request_bytes += submission->size;
    Call *call = call_create_inner(all->server, request, on_answer, submission);
    Run *run = run_create(call, call_field(call, "steps") ? &run_of_list : &run_of_kernel, scope,
                          all->owner, origin);
    if (run) {
        run->is_submitted = true;
        submission->number = call->job;
        table_put(&all->by_number, submission->number, submission);
    }
    return run;
}

/* Those of the invocations, then any that they share, then NULL. */
static const BuildOptions *build_at(const Run *run, size_t index)
{
    if (index < run->invocation_count) {
        return &run->invocations[index].build;
    }
    return index == run->invocation_count ? run->shared_build : NULL;
}

static void write_libraries(const Run *run, Buffer *out)
{
    Container libraries = encode_map(out);
    const BuildOptions *build;
    for (size_t index = 0; (build = build_at(run, index)); index++) {
        size_t first = 0;
        while (!text_equal(build_at(run, first)->library, build->library)) {
            first++;
        }
        if (first == index && build->library.size > 0) {
            encode_text(list_entry(&libraries), build->library);
            encode_bytes(out, build->source->text, build->source->size);
        }
    }
}

static void write_head(const Run *run, Buffer *out)
{
    Container map = encode_map(out);
    encode_uint(map_entry(&map, "time_us"), run->row.numbers[ROW_TIME_US]);
    encode_uint(map_entry(&map, "pid"), run->row.numbers[ROW_PID]);
    encode_text(map_entry(&map, "client"), run->row.texts[ROW_CLIENT]);
    encode_text(map_entry(&map, "kernel"), text_of_buffer(&run->name));
    encode_bool(map_entry(&map, "uses_arrays"), run->plan.job->use_count > 0);
    write_libraries(run, map_entry(&map, "libraries"));
}

static void store_job(void *context)
{
    Submission *submission = context;
    spool_write(submission->all->server->paths->spool_folder.text, submission->number, SPOOL_JOB,
                text_of_buffer(&submission->head),
                text_of_buffer(&submission->run->call->message.frame), &submission->storing);
}

static void on_job_stored(void *context)
{
    Submission *submission = context;
    Call *asker = submission->asker;
    buffer_free(&submission->head);
    if (submission->storing.code) {
        error_set(&submission->run->plan.job->error, ERROR_SYSTEM, "the job was not submitted: %s",
                  error_message(&submission->storing));
    } else {
        Container map = encode_map(call_result(asker));
        encode_uint(map_entry(&map, "job"), submission->number);
        call_reply(asker);
        submission->asker = NULL;
    }
    run_start(submission->run);
}

/* Requests stay in memory until their jobs end, and their data is there once more when packed. */
static bool check_room(const Submissions *all, uint64_t size, Error *error)
{
    const Config *config = all->server->config;
    uint64_t limit = config_client_memory(config, config->max_memory) / 2;
    return all->request_bytes + size <= limit ||
           FAIL(
               error, ERROR_LIMIT,
               "submitted jobs may hold %s, half of max_client_memory, and those that wait have %s",
               size_text(limit).text, size_text(all->request_bytes).text);
}

bool method_submit(Call *call)
{
    Submissions *all = call->server->submissions;
    if (!fields_check(call->fields, call_field(call, "steps") ? batch_fields : run_fields,
                      &call->error) ||
        !check_room(all, call->request_bytes, &call->error)) {
        return false;
    }
    Scope scope = scope_of(call);
    Submission *submission = submission_create(all, 0);
    submission->asker = call;
    Run *run = create_run(submission, &call->message, &scope, origin_of(call));
    if (run) {
        submission->run = run;
        write_head(run, &submission->head);
        offload(call->server->loop, UINT64_MAX, store_job, on_job_stored, submission);
    }
    return true;
}

static void end_without_running(Submission *submission, const Object *head, Error *cause)
{
    Row row = {.numbers = {[ROW_JOB] = submission->number,
                           [ROW_TIME_US] = object_uint(object_get(head, "time_us")),
                           [ROW_PID] = object_uint(object_get(head, "pid"))},
               .texts = {[ROW_CLIENT] = object_text(object_get(head, "client")),
                         [ROW_KERNEL] = object_text(object_get(head, "kernel")),
                         [ROW_STATE] = text_of(state_after(cause->code)),
                         [ROW_ERROR_CODE] = text_of(error_code_name(cause->code)),
                         [ROW_ERROR] = text_of(error_message(cause))}};
    history_add(submission->all->server->history, &row);
    submission_end(submission, cause, &(Buffer){0});
}

static void resume(Submission *submission, const Object *head, Message *request)
{
    Submissions *all = submission->all;
    Scope scope = {all->server, all->owner, object_get(head, "libraries")};
    Origin origin = {submission->number, object_uint(object_get(head, "time_us")),
                     object_text(object_get(head, "client")),
                     (int)object_uint(object_get(head, "pid"))};
    Run *run = create_run(submission, request, &scope, origin);
    if (run) {
        run_record_progress(run);
        run_start(run);
    }
}

static bool decode_copy(Text bytes, Message *message, Error *error)
{
    buffer_append(&message->frame, bytes.data, bytes.size);
    return message_decode(message, error);
}

static void recover(Submissions *all, uint64_t number)
{
    const char *folder = all->server->paths->spool_folder.text;
    SpoolFile file;
    Message head = {0};
    Message request = {0};
    Error error = {0};
    SpoolReading reading = spool_read(folder, number, SPOOL_JOB, &file, &error);
    if (reading == SPOOL_SOUND && decode_copy(file.head, &head, &error) &&
        decode_copy(file.body, &request, &error) &&
        object_is_true(object_get(&head.root, "uses_arrays"))) {
        error_set(
            &error, ERROR_INTERRUPTED,
            "the daemon stopped before the job ended, and the arrays that it used went with it");
    }
    if (reading == SPOOL_DAMAGED) {
        spool_set_aside(folder, number);
    }
    if (error.code) {
        log_line("job %" PRIu64 " cannot go on: %s", number, error_message(&error));
    }
    if (reading == SPOOL_SOUND || reading == SPOOL_DAMAGED) {
        Submission *submission = submission_create(all, number);
        table_put(&all->by_number, number, submission);
        if (error.code) {
            end_without_running(submission, &head.root, &error);
        } else {
            resume(submission, &head.root, &request);
        }
    }
    error_clear(&error);
    message_free(&head);
    message_free(&request);
    buffer_free(&file.contents);
}

uint64_t submissions_open(Server *server)
{
    Submissions *all = NEW(Submissions);
    *all = (Submissions){.server = server, .owner = owner_create(&server->engine, "submitted", 0)};
    server->submissions = all;
    uv_timer_init(server->loop, &all->expiry);
    all->expiry.data = all;
    size_t count;
    uint64_t highest;
    uint64_t *numbers = spool_list_jobs(server->paths->spool_folder.text, &count, &highest);
    for (size_t index = 0; index < count; index++) {
        recover(all, numbers[index]);
    }
    free(numbers);
    if (highest > 0) {
        submissions_expire(all);
    }
    return highest;
}

void submissions_dismiss_waiters(Submissions *submissions)
{
    size_t cursor = 0;
    for (Submission *submission; (submission = table_next(&submissions->by_number, &cursor));) {
        waiters_wake(&submission->waiters);
    }
}

void submissions_close(Submissions *submissions)
{
    uv_close((uv_handle_t *)&submissions->expiry, NULL);
}

void submissions_free(Submissions *submissions)
{
    while (submissions->by_number.count > 0) {
        Submission *submission = table_next(&submissions->by_number, &(size_t){0});
        buffer_free(&submission->result);
        submission_free(submission);
    }
    owner_leave(submissions->owner);
    table_free(&submissions->by_number);
    error_clear(&submissions->problem);
    free(submissions);
}

bool submissions_are_in_memory(const Submissions *submissions)
{
    return submissions->by_number.count > 0;
}

const Owner *submissions_owner(const Submissions *submissions)
{
    return submissions->owner;
}

const char *submissions_problem(const Submissions *submissions)
{
    return error_message(&submissions->problem);
}
