#include "daemon/server/run_record.h"

#include "daemon/server/submissions.h"

#include <stdio.h>
#include <stdlib.h>

/* With the history's own delay, well within the 100 ms that a crash may lose. */
#define RECORD_MILLISECONDS 30

static void update_row(Run *run, const char *state)
{
    uint64_t *numbers = run->row.numbers;
    const Job *job = run->plan.job;
    for (size_t axis = 0; axis < 3; axis++) {
        numbers[ROW_THREADS_X + axis] = run->plan.grid.threads[axis];
        numbers[ROW_GROUP_X + axis] = run->plan.grid.group_size[axis];
    }
    numbers[ROW_TRANSFER_NS] = run->packing_ns + (job ? job->transfer_ns : 0);
    numbers[ROW_RUN_NS] = job ? job->run_ns : 0;
    uint64_t accounted = numbers[ROW_COMPILE_NS] + numbers[ROW_TRANSFER_NS] + numbers[ROW_RUN_NS];
    numbers[ROW_QUEUE_NS] = larger(monotonic_ns() - run->arrived_ns, accounted) - accounted;
    run->row.texts[ROW_KERNEL] = text_of_buffer(&run->name);
    run->row.texts[ROW_SOURCE_HASH] = text_of(run->source_hash.text);
    run->row.texts[ROW_DEVICE] = text_of(job ? job->device->info.name : NULL);
    run->row.texts[ROW_ARGUMENTS] = text_of_buffer(&run->plan.arguments);
    run->row.texts[ROW_STATE] = text_of(state);
}

static void update_unfinished_row(Run *run)
{
    update_row(run, queue_is_running(run->plan.job) ? "running" : "queued");
}

static void list_if_it_passes(Run *run, const Filter *filter, List *rows)
{
    update_unfinished_row(run);
    Row *copy = row_copy(&run->row);
    if (filter_passes(filter, copy)) {
        list_append(rows, &copy->node);
    } else {
        free(copy);
    }
}

void runs_list(const Server *server, const Filter *filter, List *rows)
{
    for (ListNode *node = server->runs.last; node && rows->count < filter->limit;
         node = node->previous) {
        Run *run = LIST_ITEM(node, Run, node);
        if (filter_takes_job(filter, run->row.numbers[ROW_JOB])) {
            list_if_it_passes(run, filter, rows);
        }
    }
}

void run_record_progress(Run *run)
{
    update_unfinished_row(run);
    history_add(run->server->history, &run->row);
    run->is_recorded = true;
}

static void record_new_runs(uv_timer_t *timer)
{
    const Server *server = timer->data;
    for (ListNode *node = server->runs.last; node && !LIST_ITEM(node, Run, node)->is_recorded;
         node = node->previous) {
        run_record_progress(LIST_ITEM(node, Run, node));
    }
}

static void note_chosen_name(Connection *connection, Text name)
{
    if (connection && !connection->chosen_name[0]) {
        snprintf(connection->chosen_name, sizeof connection->chosen_name, "%.*s",
                 TEXT_ARGS(text_cut(name, sizeof connection->chosen_name - 1)));
    }
}

void run_record_begin(Run *run, Origin origin)
{
    Server *server = run->server;
    run->call->job = origin.job ? origin.job : job_numbers_next(&server->job_numbers);
    run->row.numbers[ROW_JOB] = run->call->job;
    run->row.numbers[ROW_TIME_US] = origin.time_us;
    run->row.numbers[ROW_PID] = (uint64_t)origin.process;
    if (origin.client.size > 0) {
        memcpy(run->client, origin.client.data,
               smaller(origin.client.size, sizeof run->client - 1));
    }
    const Object *client = call_field(run->call, "client");
    run->row.texts[ROW_CLIENT] = client ? object_text(client) : text_of(run->client);
    if (client) {
        note_chosen_name(run->call->connection, object_text(client));
    }
    list_append(&server->runs, &run->node);
    if (!uv_is_active((uv_handle_t *)&server->record_timer)) {
        uv_timer_start(&server->record_timer, record_new_runs, RECORD_MILLISECONDS, 0);
    }
}

/* Arguments that were never bound are recorded as they came. */
static void note_unbound_arguments(Run *run)
{
    const Values *values = run_values(run, run->plan.is_list ? run->invocation_count : 0);
    Buffer *out = &run->plan.arguments;
    buffer_truncate(out, 0);
    for (size_t index = 0; index < values->count; index++) {
        const Value *value = &values->items[index];
        buffer_printf(out, "%s%.*s%s", index > 0 ? ", " : "", TEXT_ARGS(value->name),
                      value->name.size > 0 ? ": " : "");
        value_describe(value, out);
    }
}

void run_record_end(Run *run, const Error *outcome)
{
    Server *server = run->server;
    list_remove(&server->runs, &run->node);
    if (run->is_submitted && submission_is_left_for_later(server, outcome)) {
        update_row(run, "queued");
    } else {
        if (outcome->code && !run->is_planned) {
            note_unbound_arguments(run);
        }
        update_row(run, state_after(outcome->code));
        run->row.texts[ROW_ERROR_CODE] =
            text_of(outcome->code ? error_code_name(outcome->code) : NULL);
        run->row.texts[ROW_ERROR] = text_of(error_message(outcome));
        *(outcome->code ? &server->jobs_not_done : &server->jobs_done) += 1;
    }
    history_add(server->history, &run->row);
}
