/* A client's connection, and the calls that it has made. A connection lives until it is closed
 * and its last call has been answered; answers to a closed one are dropped. */
#pragma once

#include "daemon/server/server.h"
#include "daemon/support/channel.h"

typedef struct Connection {
    ListNode node;
    ListNode tend_node;
    Server *server;
    Channel *channel; /* NULL once it is closed */
    Owner *owner;     /* likewise */
    size_t open_calls;
    uint64_t held_bytes; /* of those calls' requests */
    bool needs_tending;
    bool is_decoding; /* a large request, which later ones must not overtake */
    bool closes_when_done;
    bool stays_until_exit; /* so that its client can tell when the daemon has gone */
    int socket;
} Connection;

/* A request that is still to be answered, by exactly one call_reply or call_fail. */
typedef struct Call {
    Connection *connection;
    Server *server;
    Message message;
    uint32_t id;
    const Object *fields; /* checked against the method's; NULL if there are none */
    Buffer reply;
    Error error;
    uint64_t job; /* its number, for an error's reply */
} Call;

/* Takes the socket. */
void connection_accept(Server *server, int socket);

/* Sends replies, and reads on where there is room again. Says whether there was anything to do. */
bool connections_tend(Server *server);

bool connections_have_unsent(const Server *server);
void connections_close_all(Server *server);

static inline const Object *call_field(const Call *call, const char *name)
{
    return object_get(call->fields, name);
}

/* Valid while a method is being called; a client may have left by any later time. */
static inline Owner *call_owner(const Call *call)
{
    return call->connection->owner;
}

/* Starts the reply, for the caller to write the result into. Any thread may. */
Buffer *call_result(Call *call);

/* Each sends the answer and frees the call. `descriptor` stays the caller's. call_reply without
 * call_result answers with an empty map, and call_fail sends `call->error`. */
void call_reply(Call *call);
void call_reply_with_descriptor(Call *call, int descriptor);
void call_fail(Call *call);
