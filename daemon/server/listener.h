/* The daemon's lock and its socket. Only the holder of the lock may unlink the socket, so a stale
 * one is replaced and a live one never is. */
#pragma once

#include "proto/paths.h"

#include <uv.h>

/* Where `metald --background` leaves them for the daemon that it starts. */
enum {
    INHERITED_SOCKET = 3,
    INHERITED_LOCK = 4
};

typedef struct Listener {
    int lock; /* held until the process ends */
    int socket;
    const char *path; /* NULL if a service manager owns the socket */
    uv_poll_t watcher;
    uv_timer_t pause;
    void (*on_connection)(void *context, int socket);
    void *context;
} Listener;

typedef enum Claim {
    CLAIM_WON,
    CLAIM_ANSWERED,
    CLAIM_FAILED
} Claim;

/* Takes the lock, and then the socket that a service manager passed, or else a new one. It waits
 * for a daemon that is starting or stopping: CLAIM_ANSWERED says that another one is serving.
 * `paths` must outlive the listener. */
Claim listener_claim(Listener *listener, const Paths *paths, Error *error);

/* For the daemon that `metald --background` starts. */
void listener_inherit(Listener *listener, const Paths *paths);

/* The handler owns the socket. */
void listener_start(Listener *listener, uv_loop_t *loop,
                    void (*on_connection)(void *context, int socket), void *context);

void listener_close(Listener *listener);
