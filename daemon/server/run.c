/*
 * A run goes through these functions from the bottom of the file to the top, and may wait
 * between any two:
 *
 *   a user's kernel:  read the request -> wait for its pipeline -> bind -> pack -> queue -> reply
 *   a built-in:       read the request -> plan -> wait for its pipelines -> pack -> queue -> reply
 */
#include "daemon/server/run.h"

#include "daemon/binding/bind.h"
#include "daemon/binding/describe.h"
#include "daemon/builtins/builtins.h"
#include "daemon/server/build_options.h"
#include "daemon/server/methods.h"
#include "daemon/support/memory.h"
#include "daemon/support/offload.h"

#define LONGEST_KERNEL_NAME 1024
#define LONGEST_TIMEOUT (365.0 * 24 * 3600)

/* A GPU's queue takes each repeat as a launch of its own. */
#define MOST_REPEATS 1000000

typedef struct Run {
    ListNode node;
    Call *call;
    Text kernel;
    Buffer label;
    const Builtin *builtin; /* NULL for a user's kernel */
    BuildOptions build;
    Values values;
    GridRequest grid;
    Plan plan;
    Waiter waiter;
    Pipeline *awaited;
    Row row; /* its texts point into the request, the plan and the job */
    char client[sizeof((Owner *)NULL)->name];
    DigestText source_hash;
    uint64_t arrived_ns;
    _Atomic uint64_t packing_ns;
} Run;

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
    run->row.texts[ROW_ARGUMENTS] = text_of_buffer(&run->plan.arguments);
    run->row.texts[ROW_STATE] = text_of(state);
}

void runs_list(const Server *server, uint64_t job, uint64_t limit, List *rows)
{
    for (ListNode *node = server->runs.last; node && rows->count < limit; node = node->previous) {
        Run *run = LIST_ITEM(node, Run, node);
        if (job && job != run->row.numbers[ROW_JOB]) {
            continue;
        }
        update_row(run, queue_is_running(run->plan.job) ? "running" : "queued");
        list_append(rows, &row_copy(&run->row)->node);
    }
}

static void answer_and_free(void *context)
{
    Run *run = context;
    Call *call = run->call;
    if (run->plan.job) {
        job_free(run->plan.job);
    }
    plan_free(&run->plan);
    build_options_free(&run->build);
    buffer_free(&run->label);
    free(run->values.items);
    free(run);
    if (call->error.code) {
        call_fail(call);
    } else {
        call_reply(call);
    }
}

/* May run on another thread. */
static void write_result(void *context)
{
    const Run *run = context;
    Container map = encode_map(call_result(run->call));
    row_encode_measurements(&run->row, &map);
    plan_write_outputs(&run->plan, &map);
}

/* Arguments that were never bound are recorded as they came. */
static void note_unbound_arguments(Run *run)
{
    Buffer *out = &run->plan.arguments;
    buffer_truncate(out, 0);
    for (size_t index = 0; index < run->values.count; index++) {
        const Value *value = &run->values.items[index];
        buffer_printf(out, "%s%.*s%s", index > 0 ? ", " : "", TEXT_ARGS(value->name),
                      value->name.size > 0 ? ": " : "");
        value_describe(value, out);
    }
}

/* The outcome is in the call's error. */
static void conclude(Run *run)
{
    Server *server = run->call->server;
    const Error *error = &run->call->error;
    if (error->code && run->plan.grid.group_size[0] == 0) {
        note_unbound_arguments(run);
    }
    update_row(run, state_after(error->code));
    run->row.texts[ROW_ERROR_CODE] = text_of(error->code ? error_code_name(error->code) : NULL);
    run->row.texts[ROW_ERROR] = text_of(error_message(error));
    history_add(server->history, &run->row);
    list_remove(&server->runs, &run->node);
    *(error->code ? &server->jobs_not_done : &server->jobs_done) += 1;
    if (error->code || !run->call->connection->channel) {
        answer_and_free(run);
    } else {
        offload(server->loop, plan_size(&run->plan, true), write_result, answer_and_free, run);
    }
}

static void on_job_finished(void *context)
{
    Run *run = context;
    if (run->plan.job->error.code) {
        error_copy(&run->call->error, &run->plan.job->error);
    }
    conclude(run);
}

/* For a job whose error is set, and is about its arguments. */
static void refuse_arguments(Run *run)
{
    Job *job = run->plan.job;
    if (job->error.code == ERROR_BAD_ARGUMENT) {
        buffer_append_text(&job->error.message, "\n  signature: ");
        if (run->builtin) {
            buffer_append_text(&job->error.message, run->builtin->signature);
        } else {
            describe_signature(run->kernel, &job->pipelines[0]->signature, &job->error.message);
        }
    }
    job_finish(job);
}

static void on_packed(void *context)
{
    Run *run = context;
    if (run->plan.job->error.code) {
        refuse_arguments(run);
    } else {
        job_enqueue(run->plan.job);
    }
}

/* May run on another thread. */
static void pack_values(void *context)
{
    Run *run = context;
    uint64_t start = monotonic_ns();
    plan_pack(&run->plan, &run->plan.job->error);
    run->packing_ns = monotonic_ns() - start;
}

static void on_pipelines_ready(Run *run)
{
    Job *job = run->plan.job;
    if (run->builtin ||
        bind_kernel(&run->plan, job->pipelines[0], &run->values, run->grid, &job->error)) {
        offload(run->call->server->loop, plan_size(&run->plan, false), pack_values, on_packed, run);
    } else {
        refuse_arguments(run);
    }
}

static void await_pipelines(void *context)
{
    Run *run = context;
    Job *job = run->plan.job;
    if (run->awaited && run->awaited->was_compiled) {
        run->row.numbers[ROW_COMPILED] = true;
        run->row.numbers[ROW_COMPILE_NS] =
            smaller(run->row.numbers[ROW_COMPILE_NS] + run->awaited->build_ns,
                    monotonic_ns() - run->arrived_ns);
    }
    for (size_t index = 0; index < job->pipeline_count; index++) {
        run->awaited = job->pipelines[index];
        if (run->awaited->state == PIPELINE_BUILDING) {
            run->waiter = (Waiter){.on_built = await_pipelines, .context = run};
            pipeline_wait(run->awaited, &run->waiter);
            return;
        }
        if (run->awaited->state == PIPELINE_FAILED) {
            error_copy(&job->error, &run->awaited->error);
            job_finish(job);
            return;
        }
    }
    on_pipelines_ready(run);
}

static void start(Run *run)
{
    Job *job = run->plan.job;
    if (!run->builtin) {
        PipelineSpec spec = build_options_spec(&run->build, run->kernel);
        job_need_pipeline(job, &spec);
    } else if (!builtin_plan(run->builtin, &run->plan, &run->values, &job->error)) {
        refuse_arguments(run);
        return;
    }
    await_pipelines(run);
}

static bool read_builtin(Run *run, Error *error)
{
    static const char *const only_for_source[] = {"threads", "groups", "group_size", "defines",
                                                  "constants"};
    run->builtin = builtin_find(run->kernel, error);
    for (size_t index = 0; run->builtin && index < COUNT_OF(only_for_source); index++) {
        if (call_field(run->call, only_for_source[index])) {
            return FAIL(error, ERROR_BAD_ARGUMENT,
                        "a built-in takes no '%s': it picks its own grid and code",
                        only_for_source[index]);
        }
    }
    return run->builtin != NULL;
}

static bool read_kernel(Run *run, Error *error)
{
    if (run->kernel.size == 0 || run->kernel.size > LONGEST_KERNEL_NAME) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "a kernel's name has 1 to %d bytes",
                    LONGEST_KERNEL_NAME);
    }
    if (!build_options_read(&run->build, run->call, error) ||
        (!run->build.source && !read_builtin(run, error))) {
        return false;
    }
    run->source_hash =
        digest_text((run->builtin ? builtin_source(run->builtin) : run->build.source)->digest);
    run->row.texts[ROW_SOURCE_HASH] = text_of(run->source_hash.text);
    return true;
}

/* Resident arrays decide, unless a device was asked for. */
static Device *choose_device(const Run *run, Error *error)
{
    Text name = object_text(call_field(run->call, "device"));
    Device *device =
        name.size > 0 ? engine_find_device(&run->call->server->engine, name, error) : NULL;
    for (size_t index = 0; !error->code && index < run->values.count; index++) {
        Device *home =
            run->values.items[index].array ? run->values.items[index].array->device : NULL;
        device = device ? device : home;
        if (home && home != device) {
            error_set(error, ERROR_BAD_ARGUMENT,
                      "an array is resident on %s, but the job is for %s", home->info.name,
                      device->info.name);
        }
    }
    if (error->code) {
        return NULL;
    }
    return device ? device : engine_find_device(&run->call->server->engine, name, error);
}

static bool read_job_options(const Call *call, Job *job, Error *error)
{
    static const char *const priorities[PRIORITY_COUNT] = {"low", "normal", "high"};
    const Object *priority = call_field(call, "priority");
    const Object *timeout = call_field(call, "timeout");
    const Object *repeat = call_field(call, "repeat");
    if (priority && !text_is_one_of(object_text(priority), "low normal high")) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "'priority' is high, normal or low, not '%.*s'",
                    TEXT_ARGS(object_text(priority)));
    }
    for (Priority level = 0; level < PRIORITY_COUNT; level++) {
        job->priority = text_is(object_text(priority), priorities[level]) ? level : job->priority;
    }
    job->timeout = timeout ? object_real(timeout) : job->timeout;
    job->repeat = repeat ? object_uint(repeat) : 1;
    if (!(job->timeout > 0)) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "'timeout' is a positive number of seconds");
    }
    job->timeout = job->timeout < LONGEST_TIMEOUT ? job->timeout : LONGEST_TIMEOUT;
    return (job->repeat >= 1 && job->repeat <= MOST_REPEATS) ||
           FAIL(error, ERROR_BAD_ARGUMENT, "'repeat' is from 1 to %d", MOST_REPEATS);
}

/* The job takes its place on each array now, although it may yet have to compile. */
static bool create_job(Run *run, Error *error)
{
    Device *device = choose_device(run, error);
    if (!device) {
        return false;
    }
    Job *job = job_create(call_owner(run->call), device, on_job_finished, run);
    buffer_printf(&run->label, "the kernel '%.*s'", TEXT_ARGS(run->kernel));
    job->label = buffer_text(&run->label);
    run->plan.job = job;
    run->row.texts[ROW_DEVICE] = text_of(device->info.name);
    for (size_t index = 0; index < run->values.count; index++) {
        if (run->values.items[index].array) {
            job_use(job, run->values.items[index].array, 0);
        }
    }
    return true;
}

static Run *run_create(Call *call)
{
    const Owner *owner = call_owner(call);
    Run *run = NEW(Run);
    *run = (Run){.call = call,
                 .kernel = object_text(call_field(call, "kernel")),
                 .arrived_ns = monotonic_ns()};
    call->job = job_numbers_next(&call->server->job_numbers);
    memcpy(run->client, owner->name, sizeof run->client);
    run->row.numbers[ROW_JOB] = call->job;
    run->row.numbers[ROW_TIME_US] = clock_ns(CLOCK_REALTIME) / 1000;
    run->row.numbers[ROW_PID] = (uint64_t)owner->process;
    run->row.texts[ROW_CLIENT] =
        call_field(call, "client") ? object_text(call_field(call, "client")) : text_of(run->client);
    run->row.texts[ROW_KERNEL] = run->kernel;
    list_append(&call->server->runs, &run->node);
    return run;
}

bool method_run(Call *call)
{
    Run *run = run_create(call);
    Error *error = &call->error;
    bool has_job =
        values_read(&run->values, call_field(call, "args"), call_owner(call), error) &&
        values_read(&run->values, call_field(call, "named_args"), call_owner(call), error) &&
        read_kernel(run, error) && grid_request_read(&run->grid, call->fields, error) &&
        create_job(run, error);
    if (!has_job) {
        conclude(run);
    } else if (read_job_options(call, run->plan.job, &run->plan.job->error)) {
        start(run);
    } else {
        job_finish(run->plan.job);
    }
    return true;
}
