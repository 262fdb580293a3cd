/* The front: one loop that takes requests, and ends in an orderly way. Everything in this folder
 * runs on the loop's thread, unless it says otherwise. */
#pragma once

#include "daemon/history/history.h"
#include "daemon/history/job_numbers.h"
#include "daemon/jobs/engine.h"
#include "daemon/server/listener.h"

typedef enum ServerPhase {
    SERVER_RUNNING,
    SERVER_DRAINING, /* refuses new work, and lets its jobs finish */
    SERVER_ENDING    /* has ended its jobs, and waits for workers to go and replies to leave */
} ServerPhase;

typedef struct Server {
    uv_loop_t *loop;
    const Paths *paths;
    const Config *config;
    Listener *listener;
    Engine engine;
    History *history;
    JobNumbers job_numbers;

    List connections;
    size_t open_connections;
    List connections_to_tend; /* they have replies to send, or can read again */
    List watched_connections; /* see shortcuts.h */
    List runs;                /* unfinished, oldest first */
    uv_timer_t record_timer;  /* see run_record.h */
    uv_timer_t room_timer;    /* see room.h */
    struct Submissions *submissions;
    Table libraries; /* see library_files.h */
    size_t open_calls;
    uint64_t started_ns;
    uint64_t last_activity_ns;
    uint64_t jobs_done;
    uint64_t jobs_not_done;

    ServerPhase phase;
    bool phase_is_overdue;
    uv_timer_t phase_timer;
    uv_timer_t idle_timer; /* runs while a managed daemon has nothing to stay for */
    uv_prepare_t turn;
    uv_idle_t polling;
    uv_signal_t signals[3];
} Server;

/* Returns when it has stopped. */
void server_run(const Paths *paths, const Config *config, Listener *listener);

/* Asking a second time ends the jobs at once. */
void server_stop(Server *server, const char *reason);
