#include "daemon/server/run.h"

#include "daemon/binding/alarm.h"
#include "daemon/jobs/names.h"
#include "daemon/server/repeats.h"
#include "daemon/server/room.h"
#include "daemon/server/run_record.h"
#include "daemon/support/memory.h"
#include "daemon/support/offload.h"
#include "daemon/support/recycler.h"

#include <inttypes.h>

static Recycler spare_runs;

static void free_run(Run *run)
{
    if (run->kind->free) {
        run->kind->free(run);
    }
    if (run->plan.job) {
        job_free(run->plan.job);
    }
    for (size_t index = 0; index < run->invocation_count; index++) {
        invocation_free(&run->invocations[index]);
    }
    Buffer arguments = buffer_take(&run->plan.arguments);
    plan_free(&run->plan);
    run->plan.arguments = arguments;
    free(run->invocations);
    free(run->values.items);
    bool is_kept = recycler_keep(&spare_runs, run);
    Buffer *buffers[] = {&run->name, &run->label, &run->plan.arguments};
    for (size_t index = 0; index < COUNT_OF(buffers); index++) {
        (is_kept ? recycle_buffer : buffer_free)(buffers[index]);
    }
    if (!is_kept) {
        free(run);
    }
}

static void answer_and_free(void *context)
{
    Call *call = ((Run *)context)->call;
    free_run(context);
    call_reply(call);
}

void run_write_result(const Run *run, Container *result)
{
    row_encode_measurements(&run->row, result);
    if (run->plan.job->is_checked) {
        encode_bool(map_entry(result, "checked"), true);
    }
    plan_write_outputs(&run->plan, result);
}

/* May run on another thread. */
static void write_result(void *context)
{
    const Run *run = context;
    Container result = encode_map(call_result(run->call));
    run->kind->write_result(run, &result);
}

/* The outcome is in the call's error. */
static void make_known(Run *run)
{
    Engine *engine = &run->server->engine;
    for (size_t index = 0; index < run->plan.named_output_count; index++) {
        const NamedOutput *output = &run->plan.named_outputs[index];
        if (output->store.array && run->call->error.code) {
            array_forsake(output->store.array, engine, run->call->job);
        }
        if (output->store.array) {
            names_settle(engine, output->name, output->store.array);
        }
    }
    if (run->kind->is_numbered) {
        run_record_end(run, &run->call->error);
    }
}

static void on_job_finished(void *context)
{
    Run *run = context;
    if (!run->call) {
        free_run(run);
        return;
    }
    if (run->plan.job->error.code) {
        error_copy(&run->call->error, &run->plan.job->error);
    }
    alarms_check(&run->plan, &run->call->error);
    make_known(run);
    if (run->call->error.code || !call_is_wanted(run->call)) {
        answer_and_free(run);
    } else {
        plan_hand_over(&run->plan);
        offload(run->server->loop, plan_size(&run->plan, true), write_result, answer_and_free, run);
    }
}

static void on_job_cancelled(void *context)
{
    Run *run = context;
    Job *job = run->plan.job;
    if (job->phase == JOB_IN_FLIGHT) {
        error_set(&run->call->error, ERROR_CANCELLED,
                  "%s while the job was on the device; it runs on, and its result is dropped",
                  job->cancelled_for);
        make_known(run);
        call_fail(run->call);
        run->call = NULL;
    } else if (run->waiter.list) {
        waiter_leave(&run->waiter);
        job_enqueue(job);
    }
}

static void on_packed(void *context)
{
    Run *run = context;
    Job *job = run->plan.job;
    if (!job->error.code && run->kind == &run_of_kernel) {
        repeats_remember(run);
    }
    if (!job->error.code) {
        job_enqueue(job);
        return;
    }
    if (run->kind == &run_of_kernel) {
        invocation_explain(run->invocations, &job->error);
    }
    job_finish(job);
}

/* May run on another thread. */
static void pack_values(void *context)
{
    Run *run = context;
    uint64_t start = monotonic_ns();
    plan_pack(&run->plan, &run->plan.job->error);
    run->packing_ns = monotonic_ns() - start;
}

static void pack_and_enqueue(void *context)
{
    Run *run = context;
    offload(run->server->loop, plan_size(&run->plan, false), pack_values, on_packed, run);
}

static void count_compile_time(Run *run)
{
    if (run->awaited && run->awaited->was_compiled) {
        run->row.numbers[ROW_COMPILED] = true;
        run->row.numbers[ROW_COMPILE_NS] =
            smaller(run->row.numbers[ROW_COMPILE_NS] + run->awaited->build_ns,
                    monotonic_ns() - run->arrived_ns);
    }
    run->awaited = NULL;
}

/* These are false if the run has to wait, or has failed with the error in its job. */
static bool pipelines_are_built(Run *run)
{
    Job *job = run->plan.job;
    count_compile_time(run);
    for (size_t index = 0; index < job->pipeline_count; index++) {
        Pipeline *pipeline = job->pipelines[index];
        if (pipeline->state == PIPELINE_BUILDING) {
            run->awaited = pipeline;
            waiter_join(&run->waiter, &pipeline->waiters);
            return false;
        }
        if (pipeline->state == PIPELINE_FAILED) {
            error_copy(&job->error, &pipeline->error);
            return false;
        }
    }
    return true;
}

static bool arrays_are_made(Run *run, Values *values)
{
    for (Value *value = values->items; value < values->items + values->count; value++) {
        if (value->array && value->array->state == ARRAY_PROMISED) {
            waiter_join(&run->waiter, &value->array->waiters);
            return false;
        }
        if (!value_settle(value, &run->plan.job->error)) {
            return false;
        }
    }
    return true;
}

static bool check_named_outputs(const Plan *plan, Error *error)
{
    for (size_t index = 0; index < plan->named_output_count; index++) {
        const NamedOutput *output = &plan->named_outputs[index];
        if (output->store.array->state != ARRAY_PROMISED) {
            continue;
        }
        if (output->parameter.size == 0) {
            return FAIL(error, ERROR_BAD_ARGUMENT,
                        "say which output goes to @%.*s, as in -o NAME=@%.*s",
                        TEXT_ARGS(output->name), TEXT_ARGS(output->name));
        }
        return FAIL(error, ERROR_BAD_ARGUMENT,
                    "there is no output '%.*s' to store; a shared or resident array is changed in "
                    "place, and is none",
                    TEXT_ARGS(output->parameter));
    }
    return true;
}

static bool is_planned(Run *run)
{
    if (run->is_planned) {
        return true;
    }
    for (size_t index = 0; run_values(run, index); index++) {
        if (!arrays_are_made(run, run_values(run, index))) {
            return false;
        }
    }
    Error *error = &run->plan.job->error;
    run->is_planned = pipelines_are_built(run) &&
                      room_is_there(run->call, &run->waiter, run->plan.job) &&
                      run->kind->plan(run, error) && check_named_outputs(&run->plan, error);
    if (run->is_planned) {
        call_hold(run->call, job_own_memory(run->plan.job) + plan_size(&run->plan, true));
    }
    return run->is_planned;
}

static void advance(void *context)
{
    Run *run = context;
    if (is_planned(run) && pipelines_are_built(run)) {
        pack_and_enqueue(run);
    } else if (run->plan.job->error.code) {
        job_finish(run->plan.job);
    }
}

void run_start(Run *run)
{
    Job *job = run->plan.job;
    if (job->error.code) {
        job_finish(job);
    } else if (job->cancelled_for) {
        job_enqueue(job);
    } else {
        for (size_t index = 0; index < run->invocation_count; index++) {
            invocation_prepare(&run->invocations[index], job);
        }
        advance(run);
    }
}

Origin origin_of(const Call *call)
{
    const Owner *owner = call_owner(call);
    return (Origin){0, clock_ns(CLOCK_REALTIME) / 1000, text_of(owner->name), owner->process};
}

static bool check_queue_depth(const Server *server, Error *error)
{
    return server->runs.count < server->config->max_queue_depth ||
           FAIL(error, ERROR_LIMIT, "%" PRIu64 " jobs are unfinished already (max_queue_depth)",
                server->config->max_queue_depth);
}

Job *run_begin_job(Run *run, Owner *owner, Device *device)
{
    static const JobEvents events = {on_job_finished, on_job_cancelled, pack_and_enqueue};
    Job *job = job_create(owner, device, &events, run);
    job->number = run->call->job;
    job->label = buffer_text(&run->label);
    run->plan.job = job;
    return job;
}

Run *run_create(Call *call, const RunKind *kind, const Scope *scope, Owner *owner, Origin origin)
{
    if (kind->is_numbered && !origin.job && !check_queue_depth(call->server, &call->error)) {
        call_fail(call);
        return NULL;
    }
    Run *run = recycler_take(&spare_runs, sizeof *run);
    *run = (Run){.kind = kind,
                 .call = call,
                 .server = call->server,
                 .name = run->name,
                 .label = run->label,
                 .plan.arguments = run->plan.arguments,
                 .waiter = {.on_woken = advance, .context = run},
                 .arrived_ns = monotonic_ns()};
    if (kind->is_numbered) {
        run_record_begin(run, origin);
    }
    bool is_read = kind->read(run, scope, &call->error);
    if (is_read && run->invocation_count > 0) {
        run->source_hash = digest_text(invocation_source(run->invocations)->digest);
    }
    if (is_read && (run->plan.job || run_create_job(run, owner, &call->error))) {
        return run;
    }
    if (run->plan.job) {
        job_finish(run->plan.job);
    } else {
        make_known(run);
        answer_and_free(run);
    }
    return NULL;
}

bool run_call(Call *call, const RunKind *kind)
{
    Scope scope = scope_of(call);
    Run *run = run_create(call, kind, &scope, call_owner(call), origin_of(call));
    if (run) {
        run_start(run);
    }
    return true;
}
