#include "daemon/server/server.h"

#include "daemon/server/connection.h"
#include "daemon/server/library_files.h"
#include "daemon/server/shortcuts.h"
#include "daemon/server/submissions.h"
#include "daemon/support/log.h"
#include "proto/cores.h"

#define DRAIN_MILLISECONDS 5000
#define ENDING_MILLISECONDS 3000

static void on_phase_overdue(uv_timer_t *timer)
{
    ((Server *)timer->data)->phase_is_overdue = true;
}

static void enter_phase(Server *server, ServerPhase phase, uint64_t milliseconds)
{
    server->phase = phase;
    server->phase_is_overdue = false;
    uv_timer_start(&server->phase_timer, on_phase_overdue, milliseconds, 0);
}

void server_stop(Server *server, const char *reason)
{
    if (server->phase != SERVER_RUNNING) {
        server->phase_is_overdue |= server->phase == SERVER_DRAINING;
        return;
    }
    log_line("stopping: %s", reason);
    if (server->engine.names.count > 0) {
        log_line("named arrays that go with it: %zu", server->engine.names.count);
    }
    listener_close(server->listener);
    enter_phase(server, SERVER_DRAINING, DRAIN_MILLISECONDS);
}

static void advance_stop(Server *server)
{
    if (server->phase == SERVER_DRAINING &&
        (server->phase_is_overdue || engine_unfinished_jobs(&server->engine) == 0)) {
        enter_phase(server, SERVER_ENDING, ENDING_MILLISECONDS);
        engine_close(&server->engine);
        submissions_dismiss_waiters(server->submissions);
        engine_turn(&server->engine, true);
        connections_tend(server);
    }
    bool is_quiet = !engine_has_workers(&server->engine) && server->open_calls == 0 &&
                    !connections_have_unsent(server);
    if (server->phase == SERVER_ENDING && (is_quiet || server->phase_is_overdue)) {
        uv_stop(server->loop);
    }
}

/* Whatever a client would miss in the next daemon belongs here. */
static bool has_reason_to_stay(const Server *server)
{
    return server->connections.first || engine_unfinished_jobs(&server->engine) > 0 ||
           server->engine.names.count > 0 || submissions_are_in_memory(server->submissions);
}

/* A client that connects from now on waits in the manager's queue for the next daemon. */
static void on_idle_for_long(uv_timer_t *timer)
{
    Server *server = timer->data;
    if (server->phase == SERVER_RUNNING && !has_reason_to_stay(server)) {
        server_stop(server, "idle");
    }
}

static void watch_for_idleness(Server *server)
{
    double seconds = server->config->idle_exit;
    if (!listener_is_managed(server->listener) || seconds == 0) {
        return;
    }
    if (has_reason_to_stay(server)) {
        uv_timer_stop(&server->idle_timer);
    } else if (!uv_is_active((uv_handle_t *)&server->idle_timer)) {
        uv_update_time(server->loop);
        uv_timer_start(&server->idle_timer, on_idle_for_long, (uint64_t)(seconds * 1000), 0);
    }
}

/* While this handle is active the loop does not sleep, which is all that it is for. */
static void on_polling(uv_idle_t *handle)
{
    (void)handle;
}

/* Jobs and replies are sent only here, so that all those of one turn go together and no handler has
 * to be ready for another's events. Says whether anything happened. */
static bool take_turn(Server *server, bool keeps_polling)
{
    uint64_t activity_before = server->last_activity_ns;
    shortcuts_poll(server, keeps_polling);
    do {
        if (engine_turn(&server->engine, !keeps_polling)) {
            server->last_activity_ns = monotonic_ns();
        }
    } while (connections_tend(server));
    return server->last_activity_ns != activity_before;
}

/* Clients with shortcuts need no system call, so the sockets get a look only now and then. */
static void take_turns_awake(Server *server, uint64_t start)
{
    bool was_busy = take_turn(server, true);
    while (server->watched_connections.first && monotonic_ns() - start < SPIN_NS) {
        was_busy |= take_turn(server, true);
    }
    /* The system likes to wake a client on the core of whoever wrote to it, which is this one. */
    if (!was_busy) {
        sched_yield();
    }
}

/* The last thing before the loop waits. */
static void on_turn(uv_prepare_t *handle)
{
    Server *server = handle->data;
    uint64_t now = monotonic_ns();
    bool keeps_polling = now - server->last_activity_ns < engine_poll_window_ns(&server->engine);
    if (keeps_polling) {
        take_turns_awake(server, now);
        uv_idle_start(&server->polling, on_polling);
    } else {
        take_turn(server, false);
        uv_idle_stop(&server->polling);
    }
    if (server->phase == SERVER_RUNNING) {
        watch_for_idleness(server);
    } else {
        advance_stop(server);
    }
}

static void on_signal(uv_signal_t *handle, int number)
{
    server_stop(handle->data, strsignal(number));
}

static void open_handles(Server *server)
{
    static const int stop_signals[COUNT_OF(server->signals)] = {SIGTERM, SIGINT, SIGHUP};
    for (size_t index = 0; index < COUNT_OF(stop_signals); index++) {
        uv_signal_init(server->loop, &server->signals[index]);
        server->signals[index].data = server;
        uv_signal_start(&server->signals[index], on_signal, stop_signals[index]);
    }
    uv_timer_init(server->loop, &server->phase_timer);
    uv_timer_init(server->loop, &server->idle_timer);
    uv_timer_init(server->loop, &server->record_timer);
    uv_timer_init(server->loop, &server->room_timer);
    uv_idle_init(server->loop, &server->polling);
    uv_prepare_init(server->loop, &server->turn);
    server->phase_timer.data = server;
    server->idle_timer.data = server;
    server->record_timer.data = server;
    server->room_timer.data = server;
    server->turn.data = server;
    uv_prepare_start(&server->turn, on_turn);
}

static void close_handles(Server *server)
{
    /* The handlers stay, so that a late signal cannot cut the last writes short. */
    for (size_t index = 0; index < COUNT_OF(server->signals); index++) {
        uv_unref((uv_handle_t *)&server->signals[index]);
    }
    uv_close((uv_handle_t *)&server->phase_timer, NULL);
    uv_close((uv_handle_t *)&server->idle_timer, NULL);
    uv_close((uv_handle_t *)&server->record_timer, NULL);
    uv_close((uv_handle_t *)&server->room_timer, NULL);
    uv_close((uv_handle_t *)&server->polling, NULL);
    uv_close((uv_handle_t *)&server->turn, NULL);
}

static void on_connection(void *context, int socket)
{
    connection_accept(context, socket);
}

void server_run(const Paths *paths, const Config *config, Listener *listener)
{
    static Server server;
    server = (Server){.loop = uv_default_loop(),
                      .paths = paths,
                      .config = config,
                      .listener = listener,
                      .started_ns = monotonic_ns()};
    open_handles(&server);
    log_line("metald " RELEASE_VERSION " is starting, on %s", paths->socket.text);
    server.history = history_open(paths->history.text, config->history_rows);
    engine_open(&server.engine, server.loop, config);
    uint64_t last_submitted = submissions_open(&server);
    job_numbers_open(&server.job_numbers, server.loop, paths->job_counter.text,
                     larger(history_last_job(server.history), last_submitted));
    listener_start(listener, server.loop, on_connection, &server);
    uv_run(server.loop, UV_RUN_DEFAULT);

    close_handles(&server);
    connections_close_all(&server);
    submissions_close(server.submissions);
    /* A worker that even SIGKILL has not ended is left to the system. */
    if (!engine_has_workers(&server.engine)) {
        uv_run(server.loop, UV_RUN_DEFAULT);
        submissions_free(server.submissions);
        library_files_free(&server);
        engine_free(&server.engine);
    }
    job_numbers_close(&server.job_numbers);
    history_close(server.history);
    log_line("stopped");
}
