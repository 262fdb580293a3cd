/* The methods `run` and `cancel`. */
#include "daemon/server/methods.h"

#include "daemon/server/run.h"
#include "daemon/server/submissions.h"
#include "daemon/support/memory.h"

#include <inttypes.h>

static bool read_kernel(Run *run, const Scope *scope, Error *error)
{
    Text name = object_text(call_field(run->call, "kernel"));
    name.size = smaller(name.size, LONGEST_ROW_TEXT);
    buffer_append(&run->name, name.data, name.size);
    buffer_append_text(&run->label, "the kernel '");
    buffer_append_text(&run->label, buffer_text(&run->name));
    buffer_append_text(&run->label, "'");
    return invocation_read(APPEND(run->invocations, run->invocation_count), scope,
                           run->call->fields, NULL, error);
}

static bool plan_kernel(Run *run, Error *error)
{
    return invocation_plan(run->invocations, &run->plan, error);
}

const RunKind run_of_kernel = {true, read_kernel, plan_kernel, run_write_result, NULL};

bool method_run(Call *call)
{
    return run_call(call, &run_of_kernel);
}

static Run *find_run(const Call *call)
{
    const Object *request = call_field(call, "request");
    for (ListNode *node = call->server->runs.last; node; node = node->previous) {
        Run *run = LIST_ITEM(node, Run, node);
        if (request
                ? run->call->connection == call->connection && run->call->id == object_uint(request)
                : run->call->job == object_uint(call_field(call, "job"))) {
            return run;
        }
    }
    return NULL;
}

static bool refuse_ended(Call *call)
{
    uint64_t job = object_uint(call_field(call, "job"));
    if (call_field(call, "request")) {
        return FAIL(&call->error, ERROR_BAD_ARGUMENT, "that request is no job, or has ended");
    }
    return job == 0 || job > call->server->job_numbers.last
               ? FAIL(&call->error, ERROR_BAD_ARGUMENT, "there is no job %" PRIu64, job)
               : FAIL(&call->error, ERROR_BAD_ARGUMENT, "job %" PRIu64 " has already ended", job);
}

bool method_cancel(Call *call)
{
    if (!call_field(call, "job") == !call_field(call, "request")) {
        return FAIL(&call->error, ERROR_BAD_REQUEST, "give either 'job' or 'request'");
    }
    Run *run = find_run(call);
    if (!run) {
        return refuse_ended(call);
    }
    Job *job = run->plan.job;
    uint64_t number = job->number;
    Container map = encode_map(call_result(call));
    encode_uint(map_entry(&map, "job"), number);
    encode_string(map_entry(&map, "state"), "cancelled");
    encode_bool(map_entry(&map, "was_running"), job->phase == JOB_IN_FLIGHT);
    job_cancel(job, "it was cancelled");
    submissions_reply_when_stored(call, number);
    return true;
}
