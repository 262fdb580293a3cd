#include "daemon/server/listener.h"

#include "daemon/support/files.h"
#include "daemon/support/log.h"
#include "proto/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#define LOCK_WAIT_SECONDS 30
#define ACCEPT_PAUSE_MILLISECONDS 100

/* systemd's way to pass a listener. Returns it, or -1. */
static int managed_socket(void)
{
    uint64_t process;
    bool is_for_us = text_to_uint(text_of(getenv("LISTEN_PID")), &process) &&
                     process == (uint64_t)getpid() && text_is(text_of(getenv("LISTEN_FDS")), "1");
    unsetenv("LISTEN_PID");
    unsetenv("LISTEN_FDS");
    return is_for_us ? INHERITED_SOCKET : -1;
}

static bool answers(const char *path)
{
    int socket = socket_connect(path);
    if (socket >= 0) {
        close(socket);
    }
    return socket >= 0;
}

static Claim take_lock(const Listener *listener, const Paths *paths, Error *error)
{
    uint64_t deadline = monotonic_ns() + (uint64_t)LOCK_WAIT_SECONDS * 1000000000;
    while (flock(listener->lock, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK && errno != EINTR) {
            error_set(error, ERROR_SYSTEM, "cannot lock %s: %s", paths->lock.text, strerror(errno));
        } else if (listener->socket < 0 && answers(paths->socket.text)) {
            return CLAIM_ANSWERED;
        } else if (monotonic_ns() > deadline) {
            error_set(error, ERROR_SYSTEM, "another metald holds %s, but does not answer on %s",
                      paths->lock.text, paths->socket.text);
        }
        if (error->code) {
            return CLAIM_FAILED;
        }
        uv_sleep(5);
    }
    return CLAIM_WON;
}

static void make_ours(int socket)
{
    fcntl(socket, F_SETFD, FD_CLOEXEC);
    socket_set_nonblocking(socket);
}

Claim listener_claim(Listener *listener, const Paths *paths, Error *error)
{
    *listener = (Listener){.lock = -1, .socket = managed_socket()};
    if (!files_make_private_folder(paths->state_folder.text, error)) {
        return CLAIM_FAILED;
    }
    listener->lock = open(paths->lock.text, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (listener->lock < 0) {
        error_set(error, ERROR_SYSTEM, "cannot open %s: %s", paths->lock.text, strerror(errno));
        return CLAIM_FAILED;
    }
    Claim claim = take_lock(listener, paths, error);
    if (claim != CLAIM_WON) {
        return claim;
    }
    if (listener->socket >= 0) {
        make_ours(listener->socket);
        return CLAIM_WON;
    }
    listener->path = paths->socket.text;
    unlink(listener->path);
    listener->socket = socket_listen(listener->path);
    if (listener->socket < 0) {
        error_set(error, ERROR_SYSTEM, "cannot listen on %s: %s", listener->path, strerror(errno));
    }
    return listener->socket < 0 ? CLAIM_FAILED : CLAIM_WON;
}

void listener_inherit(Listener *listener, const Paths *paths)
{
    *listener =
        (Listener){.lock = INHERITED_LOCK, .socket = INHERITED_SOCKET, .path = paths->socket.text};
    fcntl(listener->lock, F_SETFD, FD_CLOEXEC);
    make_ours(listener->socket);
}

static void on_readable(uv_poll_t *watcher, int status, int events);

static void on_pause_over(uv_timer_t *timer)
{
    uv_poll_start(&((Listener *)timer->data)->watcher, UV_READABLE, on_readable);
}

static void on_readable(uv_poll_t *watcher, int status, int events)
{
    (void)status;
    (void)events;
    Listener *listener = watcher->data;
    int socket = socket_accept(listener->socket);
    if (socket >= 0) {
        listener->on_connection(listener->context, socket);
    } else if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
        /* The connection stays in the backlog, and would wake the loop again at once. */
        log_line("cannot accept a connection: %s", strerror(errno));
        uv_poll_stop(watcher);
        uv_timer_start(&listener->pause, on_pause_over, ACCEPT_PAUSE_MILLISECONDS, 0);
    }
}

void listener_start(Listener *listener, uv_loop_t *loop,
                    void (*on_connection)(void *context, int socket), void *context)
{
    listener->on_connection = on_connection;
    listener->context = context;
    uv_timer_init(loop, &listener->pause);
    uv_poll_init(loop, &listener->watcher, listener->socket);
    listener->pause.data = listener;
    listener->watcher.data = listener;
    uv_poll_start(&listener->watcher, UV_READABLE, on_readable);
}

void listener_close(Listener *listener)
{
    if (listener->path) {
        unlink(listener->path);
    }
    uv_close((uv_handle_t *)&listener->pause, NULL);
    uv_close((uv_handle_t *)&listener->watcher, NULL);
    close(listener->socket);
}
