#include "daemon/server/server.h"

#include "daemon/calls/waiting.h"
#include "daemon/jobs/scheduler.h"
#include "daemon/streams/streams.h"
#include "daemon/support/log.h"

#define DRAIN_MILLISECONDS 5000
#define ENDING_MILLISECONDS 3000

static void on_phase_overdue(uv_timer_t *timer)
{
    ((Server *)timer->data)->phase_is_overdue = true;
}

static void enter_phase(Server *server, FrontPhase phase, uint64_t milliseconds)
{
    server->front.phase = phase;
    server->phase_is_overdue = false;
    uv_timer_start(&server->phase_timer, on_phase_overdue, milliseconds, 0);
}

void server_stop(Server *server, const char *reason)
{
    if (server->front.phase != FRONT_RUNNING) {
        server->phase_is_overdue |= server->front.phase == FRONT_DRAINING;
        return;
    }
    log_line("stopping: %s", reason);
    listener_close(server->listener);
    enter_phase(server, FRONT_DRAINING, DRAIN_MILLISECONDS);
    server->front.engine.is_draining = true;
    server_flush(server);
}

void server_flush(Server *server)
{
    saving_flush(server->front.saving);
    submissions_flush(server->submissions);
}

bool server_is_writing(const Server *server)
{
    return saving_is_busy(server->front.saving) || submissions_are_writing(server->submissions) ||
           streams_are_writing(server->front.streams);
}

/* Saving has no deadline here: the service manager has one, and a second signal is no reason to
 * lose an array. */
static bool is_drained(const Server *server)
{
    const Engine *engine = &server->front.engine;
    size_t jobs = engine_unfinished_jobs(engine) - engine->name_owner->jobs.count;
    return jobs == submissions_count_left_for_later(server->submissions)
               ? !server_is_writing(server)
               : server->phase_is_overdue;
}

static bool has_unread_replies(const Server *server)
{
    bool has_any = false;
    LIST_EACH(node, &server->front.callers) {
        has_any |= LIST_ITEM(node, Caller, node)->unread_bytes > 0;
    }
    return has_any;
}

static void advance_stop(Server *server)
{
    Engine *engine = &server->front.engine;
    if (server->front.phase == FRONT_DRAINING && is_drained(server)) {
        enter_phase(server, FRONT_ENDING, ENDING_MILLISECONDS);
        scheduler_close(engine);
        submissions_dismiss_waiters(server->submissions);
        waiting_dismiss_all(&server->front);
        scheduler_turn(engine, true);
        waiters_wake(&server->changed);
    }
    bool is_quiet = !scheduler_has_workers(engine) && server->front.open_calls == 0 &&
                    !has_unread_replies(server);
    if (server->front.phase == FRONT_ENDING && (is_quiet || server->phase_is_overdue) &&
        !server_is_writing(server)) {
        server->front.phase = FRONT_SAVING;
        scheduler_reopen_for_saving(engine);
        streams_save(server->front.streams);
        server_flush(server);
    }
    if (server->front.phase == FRONT_SAVING && !server_is_writing(server)) {
        enter_phase(server, FRONT_LEAVING, ENDING_MILLISECONDS);
        saving_close(server->front.saving);
        scheduler_close(engine);
    }
    if (server->front.phase == FRONT_LEAVING &&
        (!scheduler_has_workers(engine) || server->phase_is_overdue)) {
        uv_stop(server->front.loop);
    }
}

/* Whatever a client would miss in the next daemon belongs here. */
static bool has_reason_to_stay(const Server *server)
{
    return server->front.callers.first || engine_unfinished_jobs(&server->front.engine) > 0 ||
           server->front.engine.names.by_key.count > 0 || saving_is_busy(server->front.saving) ||
           submissions_are_in_memory(server->submissions) ||
           streams_are_in_memory(server->front.streams);
}

/* A client that connects from now on waits in the manager's queue for the next daemon. */
static void on_idle_for_long(uv_timer_t *timer)
{
    Server *server = timer->data;
    if (server->front.phase == FRONT_RUNNING && !has_reason_to_stay(server)) {
        server_stop(server, "idle");
    }
}

static void watch_for_idleness(Server *server)
{
    double seconds = server->front.config->idle_exit;
    if (!listener_is_managed(server->listener) || seconds == 0) {
        return;
    }
    if (has_reason_to_stay(server)) {
        uv_timer_stop(&server->idle_timer);
    } else if (!uv_is_active((uv_handle_t *)&server->idle_timer)) {
        uv_update_time(server->front.loop);
        uv_timer_start(&server->idle_timer, on_idle_for_long, (uint64_t)(seconds * 1000), 0);
    }
}

void server_advance(Server *server)
{
    (server->front.phase == FRONT_RUNNING ? watch_for_idleness : advance_stop)(server);
}
