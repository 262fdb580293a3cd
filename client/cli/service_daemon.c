/* Stopping the daemon that a service replaces, and checking the one that it starts. libmetald would
 * wait for ever on a manager that listens but cannot start the daemon. */
#include "client/cli/service.h"

#include "proto/decode.h"
#include "proto/encode.h"
#include "proto/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <unistd.h>

#define PATIENCE_SECONDS 30
#define PAUSE_MICROSECONDS 20000

static bool read_reply(int socket, int seconds, Error *error)
{
    char bytes[8 * KIB];
    bool is_ready = poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, seconds * 1000) > 0;
    ssize_t size = is_ready ? read(socket, bytes, sizeof bytes) : 0;
    if (size <= 0) {
        return FAIL(error, ERROR_NO_DAEMON, "the daemon did not answer");
    }
    Message reply = {0};
    buffer_append(&reply.frame, bytes, (size_t)size);
    const Object *complaint =
        message_decode(&reply, error) ? object_get(object_at(&reply.root, 2), "message") : NULL;
    if (complaint) {
        error_set(error, ERROR_NO_DAEMON, "%.*s", TEXT_ARGS(object_text(complaint)));
    }
    message_free(&reply);
    return !error->code;
}

static bool ask(const Paths *paths, const char *method, int seconds, Error *error)
{
    int socket = socket_connect(paths->socket.text);
    if (socket < 0) {
        return FAIL(error, ERROR_NO_DAEMON, "cannot connect to %s: %s", paths->socket.text,
                    strerror(errno));
    }
    Buffer request = {0};
    encode_request_head(&request, 1, method);
    Container fields = encode_map(&request);
    if (strcmp(method, "stop") == 0) {
        encode_bool(map_entry(&fields, "force"), true);
    }
    /* If this fails, the reply or its absence tells why. */
    socket_send_all(socket, request.data, request.size, -1);
    bool is_answered = read_reply(socket, seconds, error);
    buffer_free(&request);
    close(socket);
    return is_answered;
}

bool service_daemon_is_running(const Paths *paths)
{
    int lock = open(paths->lock.text, O_RDONLY | O_CLOEXEC);
    if (lock < 0) {
        return false;
    }
    bool is_held = flock(lock, LOCK_SH | LOCK_NB) != 0;
    close(lock);
    return is_held;
}

/* It asks repeatedly, as a daemon that is only starting holds the lock before it listens. */
bool service_daemon_stop(const Paths *paths, Error *error)
{
    uint64_t deadline = monotonic_ns() + (uint64_t)PATIENCE_SECONDS * 1000000000;
    while (service_daemon_is_running(paths)) {
        if (monotonic_ns() > deadline) {
            return FAIL(error, ERROR_SYSTEM, "the daemon on %s has not stopped after %d s",
                        paths->socket.text, PATIENCE_SECONDS);
        }
        Error ignored = {0};
        ask(paths, "stop", 1, &ignored);
        error_clear(&ignored);
        usleep(PAUSE_MICROSECONDS);
    }
    return true;
}

bool service_daemon_check_answers(const Paths *paths, Error *error)
{
    return ask(paths, "version", PATIENCE_SECONDS, error);
}
