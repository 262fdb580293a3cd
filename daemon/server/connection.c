#include "daemon/server/connection.h"

#include "daemon/server/methods.h"
#include "daemon/support/log.h"
#include "daemon/support/memory.h"
#include "daemon/support/offload.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#ifdef __APPLE__
#include <libproc.h>
#endif

/* Past any of these nothing more is read from the client, until it has caught up. */
#define MOST_OPEN_CALLS 1024
#define MOST_HELD_BYTES (128 * MIB)
#define MOST_UNSENT_BYTES (32 * MIB)

static void ask_for_tending(Connection *connection)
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
        owner_leave(connection->owner);
        connection->owner = NULL;
    }
    ask_for_tending(connection);
}

static bool is_saturated(const Connection *connection)
{
    return connection->is_decoding || connection->open_calls >= MOST_OPEN_CALLS ||
           connection->held_bytes > MOST_HELD_BYTES ||
           channel_unsent(connection->channel) > MOST_UNSENT_BYTES;
}

static void tend(Connection *connection)
{
    if (!connection->channel) {
        if (connection->open_calls == 0) {
            list_remove(&connection->server->connections, &connection->node);
            free(connection);
        }
        return;
    }
    channel_flush(connection->channel);
    if (connection->closes_when_done && connection->open_calls == 0 &&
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

/* `id` is NULL for a message that is not even a request. */
static void write_error(Buffer *out, const Object *id, const Error *error, uint64_t job)
{
    encode_list_of(out, 4);
    encode_uint(out, MESSAGE_RESPONSE);
    if (id) {
        encode_uint(out, object_uint(id));
    } else {
        encode_nil(out);
    }
    Container map = encode_map(out);
    encode_error_entries(&map, error);
    if (job) {
        encode_uint(map_entry(&map, "job"), job);
    }
    encode_nil(out);
}

static void send_message(Connection *connection, Buffer *message, int descriptor)
{
    if (connection->channel && !channel_send(connection->channel, message, descriptor)) {
        log_line("a reply to process %d was lost, for lack of memory or descriptors",
                 connection->owner->process);
        connection->closes_when_done = true;
    }
    ask_for_tending(connection);
}

static void free_message(void *context)
{
    message_free(context);
    free(context);
}

static void finish_call(Call *call, int descriptor)
{
    Connection *connection = call->connection;
    send_message(connection, &call->reply, descriptor);
    connection->open_calls--;
    connection->held_bytes -= call->message.frame.size;
    call->server->open_calls--;
    Message *message = NEW(Message);
    *message = call->message;
    offload(call->server->loop, message->frame.size / FREE_SPEEDUP, free_message, NULL, message);
    offload_free(call->server->loop, &call->reply);
    error_clear(&call->error);
    free(call);
}

static const Object *id_of(const Object *request)
{
    const Object *id = object_at(request, 1);
    return object_is(id, MSGPACK_OBJECT_POSITIVE_INTEGER) && object_uint(id) <= UINT32_MAX ? id
                                                                                           : NULL;
}

Buffer *call_result(Call *call)
{
    encode_response_head(&call->reply, call->id);
    return &call->reply;
}

void call_fail(Call *call)
{
    offload_free(call->server->loop, &call->reply);
    write_error(&call->reply, id_of(&call->message.root), &call->error, call->job);
    finish_call(call, -1);
}

void call_reply_with_descriptor(Call *call, int descriptor)
{
    if (call->reply.failed) {
        error_set(&call->error, ERROR_OUT_OF_MEMORY, "the daemon has no memory for the reply");
        call_fail(call);
        return;
    }
    if (call->reply.size == 0) {
        encode_map_of(call_result(call), 0);
    }
    finish_call(call, descriptor);
}

void call_reply(Call *call)
{
    call_reply_with_descriptor(call, -1);
}

static bool read_envelope(Call *call)
{
    const Object *request = &call->message.root;
    const Object *type = object_at(request, 0);
    const Object *parameters = object_at(request, 3);
    call->id = (uint32_t)object_uint(id_of(request));
    call->fields = object_at(parameters, 0);
    if (object_count(request) != 4 || !object_is(type, MSGPACK_OBJECT_POSITIVE_INTEGER) ||
        object_uint(type) != MESSAGE_REQUEST || !id_of(request) ||
        !object_is(object_at(request, 2), MSGPACK_OBJECT_STR)) {
        return FAIL(&call->error, ERROR_BAD_REQUEST,
                    "a request is the list [0, id, method, [fields]], with an id of 32 bits");
    }
    return (object_is(parameters, MSGPACK_OBJECT_ARRAY) && object_count(parameters) <= 1 &&
            (!call->fields || object_is(call->fields, MSGPACK_OBJECT_MAP))) ||
           FAIL(&call->error, ERROR_BAD_REQUEST,
                "a request's parameters are a list of one map, or an empty list");
}

static void decode_request(void *context)
{
    Call *call = context;
    message_decode(&call->message, &call->error);
}

static void on_request_decoded(void *context)
{
    Call *call = context;
    call->connection->is_decoding = false;
    ask_for_tending(call->connection);
    if (!call->connection->channel || call->error.code || !read_envelope(call)) {
        call_fail(call);
    } else {
        methods_call(call, object_text(object_at(&call->message.root, 2)));
    }
}

static void on_frame(void *context, Buffer *frame)
{
    Connection *connection = context;
    Call *call = NEW(Call);
    *call = (Call){.connection = connection, .server = connection->server, .message.frame = *frame};
    connection->open_calls++;
    connection->held_bytes += frame->size;
    connection->is_decoding = true;
    call->server->open_calls++;
    call->server->last_activity_ns = monotonic_ns();
    offload(call->server->loop, frame->size, decode_request, on_request_decoded, call);
    if (connection->channel && is_saturated(connection)) {
        channel_pause(connection->channel, true);
    }
}

static void refuse(Connection *connection, const Error *cause)
{
    Buffer message = {0};
    write_error(&message, NULL, cause, 0);
    send_message(connection, &message, -1);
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
    ask_for_tending(connection);
}

static void on_sent(void *context)
{
    ask_for_tending(context);
}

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

/* A kernel is native code in the daemon's worker, so only its own user may send one. */
static bool admit(int socket, Peer *peer)
{
    if (socket_peer(socket, peer) && peer->user == geteuid()) {
        return true;
    }
    Error error = {0};
    Buffer message = {0};
    error_set(&error, ERROR_NO_DAEMON, "this daemon serves only its own user, %d", (int)geteuid());
    write_error(&message, NULL, &error, 0);
    socket_send(socket, message.data, message.size, -1);
    log_line("refused a connection of another user");
    buffer_free(&message);
    error_clear(&error);
    return false;
}

void connection_accept(Server *server, int socket)
{
    static const ChannelEvents events = {on_frame, on_end, on_sent, .refuses_descriptors = true};
    Peer peer;
    if (!admit(socket, &peer)) {
        close(socket);
        return;
    }
    char name[sizeof((Owner *)NULL)->name] = "";
    find_program_name(peer.process, name, sizeof name);
    Connection *connection = NEW(Connection);
    *connection = (Connection){
        .server = server,
        .socket = socket,
        .owner = owner_create(&server->engine, name[0] ? name : "unknown", peer.process)};
    connection->channel =
        channel_open(server->loop, socket, server->config->max_message_size, &events, connection);
    list_append(&server->connections, &connection->node);
}
