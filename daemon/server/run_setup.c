#include "daemon/jobs/names.h"
#include "daemon/server/run.h"
#include "daemon/support/memory.h"

#define LONGEST_TIMEOUT (365.0 * 24 * 3600)
#define MOST_ROUNDS 1000000
#define MOST_NAMED_OUTPUTS 256

bool run_add_named_output(Run *run, Text parameter, Text name, Error *error)
{
    Plan *plan = &run->plan;
    if (plan->named_output_count == MOST_NAMED_OUTPUTS) {
        return FAIL(error, ERROR_LIMIT, "a job stores at most %d arrays", MOST_NAMED_OUTPUTS);
    }
    for (size_t index = 0; index < plan->named_output_count; index++) {
        if (text_equal(plan->named_outputs[index].name, name)) {
            return FAIL(error, ERROR_BAD_ARGUMENT, "two outputs cannot both go to @%.*s",
                        TEXT_ARGS(name));
        }
    }
    if (!names_check(name, error)) {
        return false;
    }
    *APPEND(plan->named_outputs, plan->named_output_count) = (NamedOutput){parameter, name, {0}};
    return true;
}

static bool read_named_outputs(Run *run, Error *error)
{
    const Object *store = call_field(run->call, "store");
    if (object_is(store, MSGPACK_OBJECT_STR)) {
        return run_add_named_output(run, text_of(""), object_text(store), error);
    }
    bool sound = true;
    for (size_t index = 0; sound && index < object_count(store); index++) {
        const msgpack_object_kv *entry = &store->via.map.ptr[index];
        sound =
            run_add_named_output(run, object_text(&entry->key), object_text(&entry->val), error);
    }
    return sound;
}

static bool agree_on_device(const Values *values, Device **device, Error *error)
{
    for (size_t index = 0; index < values->count; index++) {
        Device *home = values->items[index].array ? values->items[index].array->device : NULL;
        *device = *device ? *device : home;
        if (home && home != *device) {
            return FAIL(error, ERROR_BAD_ARGUMENT,
                        "an array is resident on %s, but the job is for %s", home->info.name,
                        (*device)->info.name);
        }
    }
    return true;
}

/* Resident arrays decide, unless a device was asked for. */
static Device *choose_device(Run *run, Error *error)
{
    Engine *engine = &run->server->engine;
    Text name = object_text(call_field(run->call, "device"));
    Device *device = name.size > 0 ? engine_find_device(engine, name, error) : NULL;
    for (size_t index = 0; !error->code && run_values(run, index); index++) {
        agree_on_device(run_values(run, index), &device, error);
    }
    if (error->code) {
        return NULL;
    }
    return device ? device : engine_find_device(engine, name, error);
}

static bool read_options(const Call *call, Job *job, Error *error)
{
    const Object *priority = call_field(call, "priority");
    const Object *timeout = call_field(call, "timeout");
    const Object *repeat = call_field(call, "repeat");
    if (priority && !text_is_one_of(object_text(priority), "low normal high")) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "'priority' is high, normal or low, not '%.*s'",
                    TEXT_ARGS(object_text(priority)));
    }
    for (Priority level = 0; level < PRIORITY_COUNT; level++) {
        job->priority =
            text_is(object_text(priority), priority_names[level]) ? level : job->priority;
    }
    job->is_checked = object_is_true(call_field(call, "check"));
    job->accepts_damage = object_is_true(call_field(call, "accept_damage"));
    job->timeout = timeout ? object_real(timeout) : job->timeout;
    job->rounds.count = repeat ? object_uint(repeat) : 1;
    if (!(job->timeout > 0)) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "'timeout' is a positive number of seconds");
    }
    job->timeout = job->timeout < LONGEST_TIMEOUT ? job->timeout : LONGEST_TIMEOUT;
    return (job->rounds.count >= 1 && job->rounds.count <= MOST_ROUNDS) ||
           FAIL(error, ERROR_BAD_ARGUMENT, "'repeat' is from 1 to %d", MOST_ROUNDS);
}

static void take_places(Job *job, const Values *values)
{
    for (const Value *value = values->items; value < values->items + values->count; value++) {
        if (value->array || value->carrier) {
            job_take_place(job, value->array ? value->array : value->carrier);
        }
        if (value->into) {
            job_take_place(job, value->into);
        }
    }
}

static void promise_named_outputs(Run *run)
{
    Job *job = run->plan.job;
    Engine *engine = &run->server->engine;
    for (size_t index = 0; index < run->plan.named_output_count; index++) {
        NamedOutput *output = &run->plan.named_outputs[index];
        output->store = (Store){array_promise(ARRAY_RESIDENT, job->device),
                                owner_resident_pool(engine->commons, job->device)};
        job_take_place(job, output->store.array);
        names_give(engine, output->name, output->store.array);
        array_release(output->store.array);
    }
}

bool run_create_job(Run *run, Owner *owner, Error *error)
{
    Device *device = read_named_outputs(run, error) ? choose_device(run, error) : NULL;
    if (!device) {
        return false;
    }
    Job *job = run_begin_job(run, owner, device);
    run->plan.keep_over =
        run->call->connection ? object_uint(call_field(run->call, "keep_over")) : 0;
    run->plan.raw_structs = object_is_true(call_field(run->call, "raw_structs"));
    if (!read_options(run->call, job, &job->error)) {
        return false;
    }
    run->asked_priority = job->priority;
    /* Now, although it may yet have to compile. */
    for (size_t index = 0; run_values(run, index); index++) {
        take_places(job, run_values(run, index));
    }
    promise_named_outputs(run);
    return true;
}
