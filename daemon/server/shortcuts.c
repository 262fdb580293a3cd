#include "daemon/server/shortcuts.h"

#include "daemon/server/methods.h"
#include "proto/shortcut.h"

#include <errno.h>
#include <unistd.h>

#define QUIET_NS (20 * MILLISECOND_NS)

void shortcuts_note_request(Connection *connection)
{
    connection->last_request_ns = connection->server->last_activity_ns;
    if (!connection->is_watched && channel_has_shortcut(connection->channel)) {
        connection->is_watched = true;
        list_append(&connection->server->watched_connections, &connection->watched_node);
    }
}

void shortcuts_forget(Connection *connection)
{
    if (connection->is_watched) {
        list_remove(&connection->server->watched_connections, &connection->watched_node);
    }
    connection->is_watched = false;
}

void shortcuts_poll(Server *server, bool will_again)
{
    LIST_EACH(node, &server->watched_connections) {
        Connection *connection = LIST_ITEM(node, Connection, watched_node);
        bool stays = will_again && connection->channel &&
                     server->last_activity_ns < connection->last_request_ns + QUIET_NS;
        if (connection->channel) {
            channel_poll_shortcut(connection->channel, stays);
        }
        if (!stays) {
            shortcuts_forget(connection);
        }
    }
}

bool method_shortcut(Call *call)
{
    Channel *channel = call->connection->channel;
    if (object_uint(call_field(call, "layout")) != SHORTCUT_LAYOUT) {
        return FAIL(&call->error, ERROR_BAD_ARGUMENT, "this daemon's shortcuts have the layout %d",
                    SHORTCUT_LAYOUT);
    }
    if (call->server->config->poll_microseconds == 0) {
        return FAIL(&call->error, ERROR_BAD_REQUEST,
                    "this daemon does not poll (poll_microseconds), so a shortcut is no gain");
    }
    if (channel_has_shortcut(channel)) {
        return FAIL(&call->error, ERROR_BAD_REQUEST, "this connection has its shortcut already");
    }
    int descriptor = channel_create_shortcut(channel);
    if (descriptor < 0) {
        return FAIL(&call->error, ERROR_SYSTEM, "cannot make shared memory: %s", strerror(errno));
    }
    Container map = encode_map(call_result(call));
    encode_uint(map_entry(&map, "descriptors"), 1);
    call_reply_with_descriptor(call, descriptor);
    close(descriptor);
    return true;
}
