/* The methods about the daemon itself. */
#include "daemon/server/status.h"

#include "daemon/server/methods.h"
#include "daemon/server/named_arrays.h"
#include "daemon/server/submissions.h"

#include <unistd.h>

static void encode_unless_empty(Buffer *out, const char *text)
{
    encode_string(out, text[0] ? text : NULL);
}

static const char *worker_state(const Device *device)
{
    if (device->info.problem[0]) {
        return "unavailable";
    }
    if (!device->supervisor) {
        return device->failed_starts > 0 ? "unresponsive" : "idle";
    }
    if (!supervisor_is_ready(device->supervisor)) {
        return "starting";
    }
    return queue_count_in_flight(&device->queue) > 0 ? "busy" : "ready";
}

/* The kernels that have lately faulted. */
static void encode_suspects(const Device *device, Buffer *out)
{
    Container list = encode_list(out);
    uint64_t now = monotonic_ns();
    size_t cursor = 0;
    for (const Pipeline *pipeline; (pipeline = table_next(&device->pipelines.by_id, &cursor));) {
        const Offences *offences = &pipeline->offences;
        if (offences_count(offences, now) > 0) {
            Container map = encode_map(list_entry(&list));
            encode_string(map_entry(&map, "kernel"), pipeline->kernel);
            encode_uint(map_entry(&map, "recent_faults"), offences_count(offences, now));
            encode_uint(map_entry(&map, "held_for_ns"), larger(offences->held_until_ns, now) - now);
        }
    }
}

static void encode_limits(const Config *config, Buffer *out)
{
    Container map = encode_map(out);
    encode_uint(map_entry(&map, "max_message_size"), config->max_message_size);
    encode_uint(map_entry(&map, "max_nesting"), config->max_nesting);
    encode_uint(map_entry(&map, "max_memory"), config->max_memory);
    encode_uint(map_entry(&map, "max_client_memory"),
                config_client_memory(config, config->max_memory));
    encode_uint(map_entry(&map, "max_queue_depth"), config->max_queue_depth);
    encode_uint(map_entry(&map, "max_connections"), config->max_connections);
}

static void encode_device(const Device *device, bool is_default, Buffer *out)
{
    Container map = encode_map(out);
    encode_string(map_entry(&map, "name"), device->info.name);
    encode_string(map_entry(&map, "description"), device->info.description);
    encode_bool(map_entry(&map, "available"), !device->info.problem[0]);
    encode_unless_empty(map_entry(&map, "problem"), device->info.problem);
    encode_bool(map_entry(&map, "default"), is_default);
    encode_string(map_entry(&map, "state"), worker_state(device));
    Buffer *worker = map_entry(&map, "worker_pid");
    if (device->supervisor) {
        encode_int(worker, supervisor_process(device->supervisor));
    } else {
        encode_nil(worker);
    }
    encode_uint(map_entry(&map, "worker_deaths"), device->worker_deaths);
    encode_unless_empty(map_entry(&map, "last_failure"), error_message(&device->last_failure));
    encode_uint(map_entry(&map, "jobs"), device->unfinished_jobs);
    encode_uint(map_entry(&map, "jobs_held"), device->queue.held.count);
    encode_uint(map_entry(&map, "jobs_run"), device->usage.jobs);
    encode_uint(map_entry(&map, "busy_ns"), device->usage.busy_ns + queue_busy_ns(device, NULL));
    encode_suspects(device, map_entry(&map, "suspects"));
    encode_uint(map_entry(&map, "compute_units"), device->info.compute_units);
    encode_uint(map_entry(&map, "memory_size"), device->info.memory_size);
    encode_uint(map_entry(&map, "memory_in_use"), device->info.has_own_memory
                                                      ? device->memory_in_use
                                                      : device->engine->host_memory_in_use);
    encode_uint(map_entry(&map, "memory_limit"),
                pool_limit(device->engine, device->info.has_own_memory ? device : NULL));
    encode_uint(map_entry(&map, "pipelines"), device->pipelines.by_id.count);
    encode_uint(map_entry(&map, "memory_cache_hits"), device->pipelines.memory_hits);
    encode_uint(map_entry(&map, "disk_cache_hits"), device->pipelines.disk_hits);
    encode_uint(map_entry(&map, "compiles"), device->pipelines.compiles);
    if (device->info.interface.calls > 0) {
        Container interface = encode_map(map_entry(&map, "interface"));
        encode_uint(map_entry(&interface, "calls"), device->info.interface.calls);
        encode_uint(map_entry(&interface, "compared"), device->info.interface.compared);
        encode_unless_empty(map_entry(&interface, "differences"),
                            device->info.interface.differences);
    }
}

static void encode_devices(Engine *engine, Buffer *out)
{
    Error ignored = {0};
    const Device *default_device = engine_find_device(engine, text_of(""), &ignored);
    error_clear(&ignored);
    encode_list_of(out, engine->device_count);
    for (size_t index = 0; index < engine->device_count; index++) {
        encode_device(&engine->devices[index], &engine->devices[index] == default_device, out);
    }
}

Container status_begin_result(Call *call)
{
    Server *server = call->server;
    Buffer problem = {0};
    history_describe_problem(server->history, &problem);
    Container map = encode_map(call_result(call));
    encode_int(map_entry(&map, "pid"), getpid());
    encode_string(map_entry(&map, "version"), RELEASE_VERSION);
    encode_uint(map_entry(&map, "uptime_ns"), monotonic_ns() - server->started_ns);
    encode_string(map_entry(&map, "socket"), server->paths->socket.text);
    encode_string(map_entry(&map, "config"), server->paths->config.text);
    encode_string(map_entry(&map, "log"), server->paths->log.text);
    encode_string(map_entry(&map, "cache"), server->paths->cache_folder.text);
    encode_string(map_entry(&map, "history"), server->paths->history.text);
    encode_unless_empty(map_entry(&map, "history_problem"), buffer_text(&problem));
    encode_string(map_entry(&map, "kernel_folder"), server->config->kernel_folder.text);
    encode_unless_empty(map_entry(&map, "spool_problem"), submissions_problem(server->submissions));
    encode_limits(server->config, map_entry(&map, "limits"));
    encode_uint(map_entry(&map, "named_arrays"), server->engine.names.count);
    encode_uint(map_entry(&map, "connections"), server->open_connections);
    encode_uint(map_entry(&map, "jobs_unfinished"), server->runs.count);
    encode_uint(map_entry(&map, "jobs_done"), server->jobs_done);
    encode_uint(map_entry(&map, "jobs_not_done"), server->jobs_not_done);
    encode_uint(map_entry(&map, "host_memory_in_use"), server->engine.host_memory_in_use);
    encode_devices(&server->engine, map_entry(&map, "devices"));
    buffer_free(&problem);
    return map;
}

bool method_status(Call *call)
{
    status_begin_result(call);
    call_reply(call);
    return true;
}

bool method_stop(Call *call)
{
    Server *server = call->server;
    if (server->phase == SERVER_RUNNING && !object_is_true(call_field(call, "force")) &&
        !named_arrays_check_none(&server->engine, &call->error)) {
        return false;
    }
    call->connection->stays_until_exit = true;
    Container map = encode_map(call_result(call));
    encode_int(map_entry(&map, "pid"), getpid());
    call_reply(call);
    if (server->phase == SERVER_RUNNING) {
        server_stop(server, "a client asked");
    }
    return true;
}
