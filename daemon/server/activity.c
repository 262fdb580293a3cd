/* The methods `activity` and `progress`: who uses the daemon, and how far their jobs have come. All
 * of it is worked out when it is asked for, so that a job pays nothing for being watched. */
#include "daemon/server/methods.h"

#include "daemon/server/run.h"
#include "daemon/server/status.h"
#include "daemon/server/submissions.h"

#define USUAL_JOBS 100
#define MOST_JOBS 1000
#define LONGEST_NAME 200

static const char *phase_of(const Run *run)
{
    const Job *job = run->plan.job;
    if (!run->call) {
        return "abandoned";
    }
    if (run->awaited) {
        return "compiling";
    }
    switch (job->phase) {
    case JOB_PREPARING:
        return "preparing";
    case JOB_BLOCKED:
        return "blocked";
    case JOB_HELD:
        return "held";
    default:
        return queue_is_running(job) ? "running" : "queued";
    }
}

static bool is_first_in_its_lane(const Job *job)
{
    return job == queue_oldest(&job->device->queue.lanes[job->lane]);
}

static void encode_job(const Run *run, Buffer *out)
{
    const Job *job = run->plan.job;
    const QueueLane *lane = &job->device->queue.lanes[job->lane];
    /* The name that the row has was in the request, which an abandoned job has no longer. */
    Text client = run->call ? run->row.texts[ROW_CLIENT] : text_of(run->client);
    Container map = encode_map(out);
    encode_uint(map_entry(&map, "job"), job->number);
    encode_text(map_entry(&map, "client"), text_cut(client, LONGEST_NAME));
    encode_uint(map_entry(&map, "pid"), run->row.numbers[ROW_PID]);
    encode_text(map_entry(&map, "kernel"), text_cut(text_of_buffer(&run->name), LONGEST_NAME));
    encode_string(map_entry(&map, "device"), job->device->info.name);
    encode_string(map_entry(&map, "priority"), priority_names[job->priority]);
    encode_string(map_entry(&map, "phase"), phase_of(run));
    encode_uint(map_entry(&map, "run_ns"),
                is_first_in_its_lane(job) ? queue_running_for_ns(lane) : 0);
    encode_uint(map_entry(&map, "age_ns"), monotonic_ns() - run->arrived_ns);
}

/* Only a run gives its job a number. */
static void encode_jobs_on_device(const Device *device, uint64_t limit, Container *list)
{
    for (LaneIndex lane = 0; lane < LANE_COUNT && list->count < limit; lane++) {
        const Job *job = queue_oldest(&device->queue.lanes[lane]);
        if (job && job->number) {
            encode_job(job->context, list_entry(list));
        }
    }
}

/* Those that have a device, however many older ones wait, and then the oldest of the rest. */
static void encode_jobs(const Server *server, uint64_t limit, Buffer *out)
{
    Container list = encode_list(out);
    for (size_t index = 0; index < server->engine.device_count; index++) {
        encode_jobs_on_device(&server->engine.devices[index], limit, &list);
    }
    for (const ListNode *node = server->runs.first; node && list.count < limit; node = node->next) {
        const Run *run = LIST_ITEM(node, Run, node);
        if (!is_first_in_its_lane(run->plan.job)) {
            encode_job(run, list_entry(&list));
        }
    }
}

static void encode_client(const Owner *owner, const char *name, Buffer *out)
{
    const Engine *engine = owner->engine;
    uint64_t busy_ns = owner->usage.busy_ns;
    uint64_t device_memory = 0;
    for (size_t index = 0; index < engine->device_count; index++) {
        busy_ns += queue_busy_ns(&engine->devices[index], owner);
        device_memory += owner->device_pools[index].size;
    }
    Container map = encode_map(out);
    encode_uint(map_entry(&map, "connection"), owner->id);
    encode_string(map_entry(&map, "client"), name[0] ? name : owner->name);
    encode_int(map_entry(&map, "pid"), owner->process);
    encode_uint(map_entry(&map, "jobs"), owner->jobs.count);
    encode_uint(map_entry(&map, "jobs_run"), owner->usage.jobs);
    encode_uint(map_entry(&map, "busy_ns"), busy_ns);
    encode_uint(map_entry(&map, "host_memory"), owner->shared.size + owner->hidden.size);
    encode_uint(map_entry(&map, "device_memory"), device_memory);
}

static void encode_clients(const Call *call, Buffer *out)
{
    const Server *server = call->server;
    Container list = encode_list(out);
    LIST_EACH(node, &server->connections) {
        const Connection *connection = LIST_ITEM(node, Connection, node);
        if (connection->owner && connection != call->connection) {
            encode_client(connection->owner, connection->chosen_name, list_entry(&list));
        }
    }
    const Owner *submitted = submissions_owner(server->submissions);
    if (submitted->jobs.count > 0 || submitted->usage.jobs > 0) {
        encode_client(submitted, "", list_entry(&list));
    }
    if (server->engine.names.count > 0) {
        encode_client(server->engine.commons, "", list_entry(&list));
    }
}

bool method_activity(Call *call)
{
    uint64_t limit = call_number(call, "limit", USUAL_JOBS);
    if (limit > MOST_JOBS) {
        return FAIL(&call->error, ERROR_LIMIT,
                    "'activity' lists at most %d jobs; 'history' has all of them", MOST_JOBS);
    }
    Container map = status_begin_result(call);
    encode_clients(call, map_entry(&map, "clients"));
    encode_jobs(call->server, limit, map_entry(&map, "jobs"));
    call_reply(call);
    return true;
}

/* No job and no connection has the number 0. */
static const Run *find_run(const Server *server, uint64_t number, uint64_t connection)
{
    for (const ListNode *node = server->runs.last; node && (number || connection);
         node = node->previous) {
        const Run *run = LIST_ITEM(node, Run, node);
        if (run->row.numbers[ROW_JOB] == number ||
            (connection && run->plan.job->owner->id == connection)) {
            return run;
        }
    }
    return NULL;
}

bool method_progress(Call *call)
{
    if (call_field(call, "job") && call_field(call, "connection")) {
        return FAIL(&call->error, ERROR_BAD_ARGUMENT, "give 'job' or 'connection', not both");
    }
    const Run *run =
        find_run(call->server, call_number(call, "job", 0), call_number(call, "connection", 0));
    Container map = encode_map(call_result(call));
    encode_uint(map_entry(&map, "connection"), call_owner(call)->id);
    if (run) {
        encode_job(run, map_entry(&map, "job"));
        encode_uint(map_entry(&map, "other_jobs"), run->plan.job->device->unfinished_jobs - 1);
    }
    call_reply(call);
    return true;
}
