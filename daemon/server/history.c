/* The method `history`: the stored rows, and those of the jobs that have not ended yet. */
#include "daemon/server/methods.h"

#include "daemon/server/run_record.h"
#include "daemon/support/memory.h"
#include "daemon/support/offload.h"

/* About what a row takes, as it is read and in the reply. */
#define ROW_SIZE KIB

typedef struct Query {
    Call *call;
    uint64_t job;
    uint64_t limit;
    List unfinished;
} Query;

static uint64_t first_job_of(const List *rows)
{
    return rows->first ? LIST_ITEM(rows->first, Row, node)->numbers[ROW_JOB] : 0;
}

static void drop_first(List *rows)
{
    free(LIST_ITEM(list_shift(rows), Row, node));
}

static bool first_has_ended(const List *rows)
{
    return !text_is_one_of(LIST_ITEM(rows->first, Row, node)->texts[ROW_STATE], "queued running");
}

/* On another thread. Where a job is in both lists, the stored row wins if it has ended meanwhile.
 */
static void read_and_merge(void *context)
{
    Query *query = context;
    Call *call = query->call;
    List stored = {0};
    if (history_read(call->server->history, query->job, query->limit, &stored, &call->error)) {
        Container rows = encode_list(call_result(call));
        while (rows.count < query->limit && (stored.first || query->unfinished.first)) {
            if (first_job_of(&query->unfinished) == first_job_of(&stored) &&
                query->unfinished.first && stored.first) {
                drop_first(first_has_ended(&stored) ? &query->unfinished : &stored);
            }
            List *newer = first_job_of(&query->unfinished) > first_job_of(&stored)
                              ? &query->unfinished
                              : &stored;
            row_encode(LIST_ITEM(newer->first, Row, node), list_entry(&rows));
            drop_first(newer);
        }
    }
    rows_free(&stored);
    rows_free(&query->unfinished);
}

static void on_read(void *context)
{
    Call *call = ((Query *)context)->call;
    free(context);
    call_reply(call);
}

bool method_history(Call *call)
{
    if (call_field(call, "job") && object_uint(call_field(call, "job")) == 0) {
        return FAIL(&call->error, ERROR_BAD_ARGUMENT, "job numbers start at 1");
    }
    Query *query = NEW(Query);
    *query =
        (Query){call,
                object_uint(call_field(call, "job")),
                call_field(call, "limit") ? object_uint(call_field(call, "limit")) : UINT32_MAX,
                {0}};
    call_hold(call, query->job
                        ? 0
                        : smaller(query->limit, call->server->config->history_rows) * ROW_SIZE);
    runs_list(call->server, query->job, query->limit, &query->unfinished);
    offload(call->server->loop, UINT64_MAX, read_and_merge, on_read, query);
    return true;
}
