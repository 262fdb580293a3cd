/* One request, from its arrival to its answer. */
#pragma once

#include "daemon/server/connection.h"

/* A request that is still to be answered, by exactly one call_reply or call_fail. */
typedef struct Call {
    Connection *connection; /* NULL for one that call_create_inner made */
    Server *server;
    Message message;
    uint32_t id;
    bool has_id;
    const Object *fields; /* checked against the method's; NULL if there are none */
    ListNode node;
    uint64_t request_bytes; /* as it is in memory */
    uint64_t held_bytes;
    Waiter waiter;           /* while it is parked */
    List room_waiters;       /* at most one */
    uint64_t room_wanted_ns; /* since when, if other clients may be held up meanwhile; else 0 */
    bool is_parked;
    void (*next)(struct Call *call); /* what it waits to do; for an inner one, take the answer */
    void *context;                   /* for that */
    Buffer reply;
    Error error;
    uint64_t job; /* its number, for an error's reply */
} Call;

static inline const Object *call_field(const Call *call, const char *name)
{
    return object_get(call->fields, name);
}

static inline uint64_t call_number(const Call *call, const char *name, uint64_t otherwise)
{
    const Object *field = call_field(call, name);
    return field ? object_uint(field) : otherwise;
}

/* Valid while a method is being called; a client may have left by any later time. */
static inline Owner *call_owner(const Call *call)
{
    return call->connection->owner;
}

static inline bool call_is_wanted(const Call *call)
{
    return !call->connection || call->connection->channel;
}

/* A request of the daemon's own, which takes `message`. `on_answer` finds the bare result in
 * `reply`, or the error, and may take either. */
Call *call_create_inner(Server *server, Message *message, void (*on_answer)(Call *call),
                        void *context);

/* Counts this much memory, besides the request, against its connection until it is answered. */
void call_hold(Call *call, uint64_t bytes);

/* Runs `work` on another thread, then `next`, and reads no later request of the client until then.
 * `next` is called even if the client has left. */
void call_in_order(Call *call, void (*work)(void *call), void (*next)(Call *call));

/* For a call that may wait for ever: it joins `waiters`, and fails if its client leaves. When it is
 * woken, `next` is called as soon as there is room (see room.h). */
void call_park(Call *call, List *waiters, void (*next)(Call *call));

/* Starts the reply, for the caller to write the result into. Any thread may. */
Buffer *call_result(Call *call);

/* Each sends the answer and frees the call. `descriptor` stays the caller's. call_reply without
 * call_result answers with an empty map. call_fail sends `call->error`, and so do the others if it
 * is set. */
void call_reply(Call *call);
void call_reply_with_descriptor(Call *call, int descriptor);
void call_fail(Call *call);

/* For connections. call_receive takes the frame. */
void call_receive(Connection *connection, Buffer *frame, uint64_t decoded_size);
void calls_fail_parked(Connection *connection);

/* The answer to something that is not even a request. */
void encode_refusal(Buffer *out, const Error *cause);
