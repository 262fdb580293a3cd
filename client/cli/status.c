/* The commands `status` and `stop`, which never start a daemon. */
#include "client/cli/session.h"

#include "client/cli/json.h"
#include "client/cli/print.h"
#include "client/cli/progress.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#define STOP_SECONDS 60

/* Its files are closed by then. Its process id stays in use until its parent has noticed. */
#define REAPING_MILLISECONDS 100

static uint64_t number_in(const Object *map, const char *key)
{
    return object_uint(object_get(map, key));
}

static void print_daemon(const Object *status)
{
    static const char *const paths[] = {"socket", "config", "history",
                                        "cache",  "log",    "kernel_folder"};
    print_safely(stdout, "metald %.*s, process %" PRIu64 ", up for %s\n",
                 TEXT_ARGS(object_text(object_get(status, "version"))), number_in(status, "pid"),
                 duration_text(number_in(status, "uptime_ns")).text);
    Table table = {.alignments = "ll", .indent = "  "};
    for (size_t index = 0; index < COUNT_OF(paths); index++) {
        table_add(&table, "%s", paths[index]);
        table_add_field(&table, status, paths[index]);
    }
    table_add(&table, "clients");
    table_add_field(&table, status, "connections");
    table_add(&table, "named arrays");
    table_add_field(&table, status, "named_arrays");
    table_add(&table, "jobs");
    table_add(&table, "%" PRIu64 " under way, %" PRIu64 " done, %" PRIu64 " failed or cancelled",
              number_in(status, "jobs_unfinished"), number_in(status, "jobs_done"),
              number_in(status, "jobs_not_done"));
    table_print(&table);
}

static void print_devices(const Object *devices)
{
    Table table = {.alignments = "llrrrl"};
    table_add_each(&table, "DEVICE STATE JOBS ARRAYS KERNELS DESCRIPTION");
    for (size_t index = 0; index < object_count(devices); index++) {
        const Object *device = object_at(devices, index);
        table_add(&table, "%.*s%s", TEXT_ARGS(object_text(object_get(device, "name"))),
                  object_is_true(object_get(device, "default")) ? " (default)" : "");
        table_add_field(&table, device, "state");
        table_add_field(&table, device, "jobs");
        table_add(&table, "%s", size_text(number_in(device, "memory_in_use")).text);
        table_add_field(&table, device, "pipelines");
        table_add_field(&table, device, object_get(device, "problem") ? "problem" : "description");
    }
    table_print(&table);
}

static void print_problem(const Object *map, const char *key, const char *lead)
{
    if (object_get(map, key)) {
        print_safely(stdout, "\n%s: %.*s\n", lead, TEXT_ARGS(object_text(object_get(map, key))));
    }
}

static void print_suspects(const Object *device)
{
    const Object *suspects = object_get(device, "suspects");
    for (size_t index = 0; index < object_count(suspects); index++) {
        const Object *suspect = object_at(suspects, index);
        uint64_t held = number_in(suspect, "held_for_ns");
        print_safely(stdout, "Recent faults of '%.*s' on %.*s: %" PRIu64 "%s%s\n",
                     TEXT_ARGS(object_text(object_get(suspect, "kernel"))),
                     TEXT_ARGS(object_text(object_get(device, "name"))),
                     number_in(suspect, "recent_faults"), held ? "; its jobs are held for " : "",
                     held ? duration_text(held).text : "");
    }
}

bool command_status(Session *session)
{
    const Object *status = session_call(session, "status");
    const Object *devices = object_get(status, "devices");
    if (status && session->as_json) {
        json_print(status);
    } else if (status) {
        print_daemon(status);
        fputc('\n', stdout);
        print_devices(devices);
        print_problem(status, "history_problem", "History");
        print_problem(status, "spool_problem", "Submitted jobs");
        for (size_t index = 0; index < object_count(devices); index++) {
            print_problem(object_at(devices, index), "last_failure", "Last failure");
            print_suspects(object_at(devices, index));
        }
    }
    return status != NULL;
}

/* The daemon keeps this connection open until its process ends. */
static bool wait_for_exit(Session *session, pid_t process)
{
    struct pollfd connection = {.fd = metald_descriptor(session->client), .events = POLLIN};
    int ready;
    progress_begin("waiting for the daemon to stop");
    do {
        ready = poll(&connection, 1, STOP_SECONDS * 1000);
    } while (ready < 0 && errno == EINTR);
    progress_end();
    if (ready <= 0) {
        return FAIL(&session->error, ERROR_SYSTEM,
                    "the daemon, process %d, has not stopped after %d s", (int)process,
                    STOP_SECONDS);
    }
    for (int waited = 0; waited < REAPING_MILLISECONDS && kill(process, 0) == 0; waited++) {
        usleep(1000);
    }
    return true;
}

bool command_stop(Session *session)
{
    Container fields = session_begin(session);
    session_add_flag(session, OPTION_FORCE, "force", &fields);
    const Object *result = session_call(session, "stop");
    if (!result || !wait_for_exit(session, (pid_t)number_in(result, "pid"))) {
        return false;
    }
    if (session->as_json) {
        json_print(result);
    } else {
        printf("Stopped metald, process %" PRIu64 ".\n", number_in(result, "pid"));
    }
    return true;
}
