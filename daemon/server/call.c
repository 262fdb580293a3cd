#include "daemon/server/call.h"

#include "daemon/server/methods.h"
#include "daemon/server/repeats.h"
#include "daemon/server/room.h"
#include "daemon/support/memory.h"
#include "daemon/support/offload.h"
#include "daemon/support/recycler.h"

static Recycler spare_calls;

static void write_error(Buffer *out, const Call *call, const Error *error)
{
    encode_list_of(out, 4);
    encode_uint(out, MESSAGE_RESPONSE);
    if (call && call->has_id) {
        encode_uint(out, call->id);
    } else {
        encode_nil(out);
    }
    Container map = encode_map(out);
    encode_error_entries(&map, error);
    encode_string(map_entry(&map, "version"), RELEASE_VERSION);
    if (call && call->job) {
        encode_uint(map_entry(&map, "job"), call->job);
    }
    encode_nil(out);
}

void encode_refusal(Buffer *out, const Error *cause)
{
    write_error(out, NULL, cause);
}

static void free_call(void *context)
{
    message_free(&((Call *)context)->message);
    free(context);
}

static void finish_call(Call *call, int descriptor)
{
    Connection *connection = call->connection;
    if (connection) {
        connection_send(connection, &call->reply, descriptor);
        list_remove(&connection->calls, &call->node);
        connection->held_bytes -= call->held_bytes;
    } else {
        call->next(call);
    }
    call->server->open_calls--;
    error_clear(&call->error);
    if (call->message.frame.size + call->reply.capacity <= OFFLOAD_SIZE &&
        recycler_keep(&spare_calls, call)) {
        message_free(&call->message);
        recycle_buffer(&call->reply);
        return;
    }
    offload_free(call->server->loop, &call->reply);
    offload(call->server->loop, call->message.frame.size / FREE_SPEEDUP, free_call, NULL, call);
}

Buffer *call_result(Call *call)
{
    if (call->connection) {
        encode_response_head(&call->reply, call->id);
    }
    return &call->reply;
}

void call_fail(Call *call)
{
    offload_free(call->server->loop, &call->reply);
    if (call->connection) {
        write_error(&call->reply, call, &call->error);
    }
    finish_call(call, -1);
}

void call_reply_with_descriptor(Call *call, int descriptor)
{
    if (call->reply.failed) {
        error_set(&call->error, ERROR_OUT_OF_MEMORY, "the daemon has no memory for the reply");
    }
    if (call->error.code) {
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

void call_hold(Call *call, uint64_t bytes)
{
    Connection *connection = call->connection;
    if (!connection) {
        return;
    }
    uint64_t held = call->request_bytes + bytes;
    if (held < call->held_bytes) {
        connection_ask_for_tending(connection);
    }
    connection->held_bytes += held - call->held_bytes;
    call->held_bytes = held;
}

static void on_worked(void *context)
{
    Call *call = context;
    call->connection->is_in_the_way = false;
    connection_ask_for_tending(call->connection);
    call->next(call);
}

static void work_in_order(Call *call, uint64_t size, void (*work)(void *call),
                          void (*next)(Call *call))
{
    call->connection->is_in_the_way = true;
    call->next = next;
    offload(call->server->loop, size, work, on_worked, call);
}

void call_in_order(Call *call, void (*work)(void *call), void (*next)(Call *call))
{
    work_in_order(call, UINT64_MAX, work, next);
}

static void resume(void *context)
{
    Call *call = context;
    if (room_is_there(call, &call->waiter, NULL)) {
        call->is_parked = false;
        call->next(call);
    }
}

void call_park(Call *call, List *waiters, void (*next)(Call *call))
{
    call->next = next;
    call->is_parked = true;
    call->waiter = (Waiter){.on_woken = resume, .context = call};
    waiter_join(&call->waiter, waiters);
}

void calls_fail_parked(Connection *connection)
{
    LIST_EACH(node, &connection->calls) {
        Call *call = LIST_ITEM(node, Call, node);
        if (call->is_parked) {
            waiter_leave(&call->waiter);
            call_fail(call);
        }
    }
}

static const Object *fields_of(const Message *request)
{
    return object_at(object_at(&request->root, 3), 0);
}

static bool read_envelope(Call *call)
{
    const Object *request = &call->message.root;
    const Object *type = object_at(request, 0);
    const Object *id = object_at(request, 1);
    const Object *parameters = object_at(request, 3);
    call->has_id = object_is(id, MSGPACK_OBJECT_POSITIVE_INTEGER) && object_uint(id) <= UINT32_MAX;
    call->id = (uint32_t)object_uint(id);
    call->fields = fields_of(&call->message);
    if (object_count(request) != 4 || !object_is(type, MSGPACK_OBJECT_POSITIVE_INTEGER) ||
        object_uint(type) != MESSAGE_REQUEST || !call->has_id ||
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

static void on_request_decoded(Call *call)
{
    if (!call_is_wanted(call) || call->error.code || !read_envelope(call)) {
        call_fail(call);
    } else {
        methods_call(call, object_text(object_at(&call->message.root, 2)));
    }
}

void call_receive(Connection *connection, Buffer *frame, uint64_t decoded_size)
{
    Call *call = recycler_take(&spare_calls, sizeof *call);
    *call = (Call){.connection = connection,
                   .reply = call->reply,
                   .server = connection->server,
                   .message.frame = *frame,
                   .request_bytes = frame->size + decoded_size};
    list_append(&connection->calls, &call->node);
    call->server->open_calls++;
    call_hold(call, 0);
    if (!repeats_try(call)) {
        work_in_order(call, frame->size, decode_request, on_request_decoded);
    }
}

Call *call_create_inner(Server *server, Message *message, void (*on_answer)(Call *call),
                        void *context)
{
    Call *call = NEW(Call);
    *call = (Call){.server = server,
                   .message = *message,
                   .fields = fields_of(message),
                   .next = on_answer,
                   .context = context};
    *message = (Message){0};
    server->open_calls++;
    return call;
}
