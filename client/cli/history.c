#include "client/cli/session.h"

#include "client/cli/json.h"
#include "client/cli/print.h"

#include <inttypes.h>

/* A table is for a look. JSON is for programs, and has every row unless a limit is given. */
#define TABLE_ROWS 20

static const char *const time_keys[] = {"queue_ns", "compile_ns", "transfer_ns", "run_ns"};

static ShortText arrival_text(const Object *row)
{
    ShortText result;
    struct tm parts;
    time_t seconds = (time_t)(object_uint(object_get(row, "time_us")) / 1000000);
    strftime(result.text, sizeof result.text, "%Y-%m-%d %H:%M:%S", localtime_r(&seconds, &parts));
    return result;
}

static ShortText grid_text(const Object *row, const char *key)
{
    bool has_grid = object_uint(object_at(object_get(row, "group_size"), 0)) > 0;
    return has_grid ? extents_text(object_get(row, key)) : (ShortText){"-"};
}

static void print_rows(const Object *rows)
{
    Table table = {.alignments = "rllllrlrrrr"};
    table_add_each(&table,
                   "JOB TIME CLIENT KERNEL DEVICE THREADS STATE QUEUED COMPILE TRANSFER RUN");
    for (size_t index = 0; index < object_count(rows); index++) {
        const Object *row = object_at(rows, index);
        table_add_field(&table, row, "job");
        table_add(&table, "%s", arrival_text(row).text + strlen("YYYY-"));
        table_add_field(&table, row, "client");
        table_add_field(&table, row, "kernel");
        table_add_field(&table, row, "device");
        table_add(&table, "%s", grid_text(row, "threads").text);
        table_add_field(&table, row, "state");
        for (size_t key = 0; key < COUNT_OF(time_keys); key++) {
            table_add(&table, "%s",
                      duration_text(object_uint(object_get(row, time_keys[key]))).text);
        }
    }
    table_print(&table);
}

static void print_one_job(const Object *row)
{
    static const char *const plain_keys[] = {"job",    "state",       "client", "pid",
                                             "kernel", "source_hash", "device", "arguments"};
    Table table = {.alignments = "ll"};
    for (size_t key = 0; key < COUNT_OF(plain_keys); key++) {
        table_add(&table, "%s", plain_keys[key]);
        table_add_field(&table, row, plain_keys[key]);
    }
    table_add(&table, "grid");
    table_add(&table, "%s, in groups of %s", grid_text(row, "threads").text,
              grid_text(row, "group_size").text);
    table_add(&table, "arrived");
    table_add(&table, "%s", arrival_text(row).text);
    for (size_t key = 0; key < COUNT_OF(time_keys); key++) {
        table_add(&table, "%.*s time", (int)strcspn(time_keys[key], "_"), time_keys[key]);
        table_add(&table, "%s", duration_text(object_uint(object_get(row, time_keys[key]))).text);
    }
    table_print(&table);
    if (object_get(row, "error")) {
        print_safely(stdout, "\n%.*s\n", TEXT_ARGS(object_text(object_get(row, "error"))));
    }
}

bool command_history(Session *session)
{
    const char *job_word = session->operands.items[0];
    uint64_t job = 0;
    if (job_word && !text_to_uint(text_of(job_word), &job)) {
        return FAIL(&session->error, ERROR_BAD_ARGUMENT, "a job is named by its number, not '%s'",
                    job_word);
    }
    bool is_glance = !session->as_json && !option_value(&session->options, OPTION_LIMIT);
    Container fields = session_begin(session);
    if (job_word) {
        encode_uint(map_entry(&fields, "job"), job);
    }
    if (is_glance) {
        encode_uint(map_entry(&fields, "limit"), TABLE_ROWS);
    }
    const Object *rows = session_add_count(session, OPTION_LIMIT, "limit", &fields)
                             ? session_call(session, "history")
                             : NULL;
    if (!rows) {
        return false;
    }
    if (job_word && object_count(rows) == 0) {
        return FAIL(&session->error, ERROR_BAD_ARGUMENT, "the history has no job %" PRIu64, job);
    }
    if (session->as_json) {
        json_print(rows);
    } else if (job_word) {
        print_one_job(object_at(rows, 0));
    } else if (object_count(rows) == 0) {
        puts("The history is empty.");
    } else {
        print_rows(rows);
    }
    if (is_glance && object_count(rows) == TABLE_ROWS) {
        printf("These are the newest %d; --limit shows more.\n", TABLE_ROWS);
    }
    return true;
}
