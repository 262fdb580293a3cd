#include "daemon/server/visitor.h"

#include "daemon/server/call.h"
#include "daemon/support/log.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#ifdef __APPLE__
#include <libproc.h>
#endif

static void find_program_name(pid_t process, char *name, size_t size)
{
#ifdef __APPLE__
    proc_name(process, name, (uint32_t)size);
#else
    Buffer file = {0};
    snprintf(name, size, "/proc/%d/comm", (int)process);
    buffer_read_file(&file, name, size);
    snprintf(name, size, "%.*s", TEXT_ARGS(text_trim(text_of_buffer(&file))));
    buffer_free(&file);
#endif
}

static bool may_stay(const Server *server, int socket, Peer *peer, Error *error)
{
    /* A kernel is native code in the daemon's worker, so only its own user may send one. */
    if (!socket_peer(socket, peer) || peer->user != geteuid()) {
        log_line("refused a connection of another user");
        return FAIL(error, ERROR_NO_DAEMON, "this daemon serves only its own user, %d",
                    (int)geteuid());
    }
    return server->open_connections < server->config->max_connections ||
           FAIL(error, ERROR_LIMIT, "the daemon already has %" PRIu64 " clients (max_connections)",
                server->config->max_connections);
}

Owner *visitor_admit(Server *server, int socket)
{
    Peer peer;
    Error error = {0};
    if (!may_stay(server, socket, &peer, &error)) {
        Buffer message = {0};
        encode_refusal(&message, &error);
        socket_send(socket, message.data, message.size, -1);
        buffer_free(&message);
        error_clear(&error);
        return NULL;
    }
    char name[sizeof((Owner *)NULL)->name] = "";
    find_program_name(peer.process, name, sizeof name);
    return owner_create(&server->engine, name[0] ? name : "unknown", peer.process);
}
