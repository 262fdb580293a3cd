#include "daemon/server/connection.h"

#include "daemon/server/call.h"
#include "daemon/server/mappings.h"
#include "daemon/server/repeats.h"
#include "daemon/server/room.h"
#include "daemon/server/shortcuts.h"
#include "daemon/server/visitor.h"
#include "daemon/support/log.h"
#include "daemon/support/memory.h"

#include <fcntl.h>
#include <unistd.h>

/* Past this nothing more is read from the client, until it has caught up. */
#define MOST_OPEN_CALLS 1024

void connection_ask_for_tending(Connection *connection)
{
    if (!connection->needs_tending) {
        list_append(&connection->server->connections_to_tend, &connection->tend_node);
    }
    connection->needs_tending = true;
}

static void close_connection(Connection *connection)
{
    if (connection->channel) {
        channel_close(connection->channel);
        connection->channel = NULL;
        connection->server->open_connections--;
        repeats_forget(connection);
        mappings_close_all(connection->owner);
        owner_leave(connection->owner);
        connection->owner = NULL;
        calls_fail_parked(connection);
    }
    connection_ask_for_tending(connection);
}

static bool is_saturated(const Connection *connection)
{
    return connection->is_in_the_way || connection->calls.count >= MOST_OPEN_CALLS ||
           room_is_used_up(connection);
}

static void tend(Connection *connection)
{
    if (!connection->channel) {
        if (connection->calls.count == 0) {
            list_remove(&connection->server->connections, &connection->node);
            shortcuts_forget(connection);
            free(connection);
        }
        return;
    }
    channel_flush(connection->channel);
    room_wake(connection);
    if (connection->closes_when_done && connection->calls.count == 0 &&
        channel_unsent(connection->channel) == 0) {
        close_connection(connection);
    } else {
        channel_pause(connection->channel, is_saturated(connection));
    }
}

bool connections_tend(Server *server)
{
    List *queue = &server->connections_to_tend;
    bool had_any = queue->first != NULL;
    for (Connection *connection;
         (connection = LIST_ITEM(list_shift(queue), Connection, tend_node));) {
        connection->needs_tending = false;
        tend(connection);
    }
    return had_any;
}

bool connections_have_unsent(const Server *server)
{
    bool has_unsent = false;
    LIST_EACH(node, &server->connections) {
        const Channel *channel = LIST_ITEM(node, Connection, node)->channel;
        has_unsent |= channel && channel_unsent(channel) > 0;
    }
    return has_unsent;
}

void connections_close_all(Server *server)
{
    LIST_EACH(node, &server->connections) {
        Connection *connection = LIST_ITEM(node, Connection, node);
        /* The copy is never closed, so the client sees the end only when the process does. */
        if (connection->channel && connection->stays_until_exit) {
            fcntl(connection->socket, F_DUPFD_CLOEXEC, 0);
        }
        close_connection(connection);
    }
    connections_tend(server);
}

void connection_send(Connection *connection, Buffer *message, int descriptor)
{
    if (connection->channel && !channel_send(connection->channel, message, descriptor)) {
        log_line("a reply to process %d was lost, for lack of memory or descriptors",
                 connection->owner->process);
        connection->closes_when_done = true;
    }
    connection_ask_for_tending(connection);
}

static void on_frame(void *context, Buffer *frame)
{
    Connection *connection = context;
    connection->server->last_activity_ns = monotonic_ns();
    shortcuts_note_request(connection);
    call_receive(connection, frame, channel_frame_values(connection->channel) * sizeof(Object));
    if (connection->channel && is_saturated(connection)) {
        channel_pause(connection->channel, true);
    }
}

static void refuse(Connection *connection, const Error *cause)
{
    Buffer message = {0};
    encode_refusal(&message, cause);
    connection_send(connection, &message, -1);
    buffer_free(&message);
    connection->closes_when_done = true;
}

static void on_end(void *context, ChannelEnd end, const Error *cause)
{
    Connection *connection = context;
    connection->closes_when_done = true;
    if (end == CHANNEL_REFUSED) {
        refuse(connection, cause);
    } else if (end == CHANNEL_BROKEN) {
        close_connection(connection);
    }
    connection_ask_for_tending(connection);
}

static void on_sent(void *context)
{
    ((Connection *)context)->last_read_ns = monotonic_ns();
    connection_ask_for_tending(context);
}

void connection_accept(Server *server, int socket)
{
    static const ChannelEvents events = {on_frame, on_end, on_sent, .refuses_descriptors = true};
    Owner *owner = visitor_admit(server, socket);
    if (!owner) {
        close(socket);
        return;
    }
    Connection *connection = NEW(Connection);
    *connection = (Connection){.server = server, .socket = socket, .owner = owner};
    connection->channel =
        channel_open(server->loop, socket, server->config->max_message_size, &events, connection);
    channel_limit_nesting(connection->channel, server->config->max_nesting);
    list_append(&server->connections, &connection->node);
    server->open_connections++;
}
