/* A client's connection. It lives until it is closed and its last call has been answered; answers
 * to a closed one are dropped. */
#pragma once

#include "daemon/server/server.h"
#include "daemon/support/channel.h"

typedef struct Connection {
    ListNode node;
    ListNode tend_node;
    Server *server;
    Channel *channel;      /* NULL once it is closed */
    Owner *owner;          /* likewise */
    List calls;            /* the open ones, oldest first */
    uint64_t held_bytes;   /* by those */
    bool may_want_room;    /* one of those may; see room.h */
    uint64_t last_read_ns; /* when the client last took a reply that had had to wait */
    Table repeats;         /* see repeats.h */
    ListNode watched_node; /* see shortcuts.h */
    uint64_t last_request_ns;
    bool is_watched;
    bool needs_tending;
    bool is_in_the_way; /* a request is being worked on that later ones must not overtake */
    bool closes_when_done;
    bool stays_until_exit; /* so that its client can tell when the daemon has gone */
    int socket;
    char chosen_name[128]; /* the first `client` that a job of its gave, or empty */
} Connection;

/* Takes the socket. */
void connection_accept(Server *server, int socket);

/* Sends replies, and reads on where there is room again. Says whether there was anything to do. */
bool connections_tend(Server *server);

bool connections_have_unsent(const Server *server);
void connections_close_all(Server *server);

/* For calls. It leaves the message's buffer to its holder; `descriptor` stays the caller's, and may
 * be -1. */
void connection_send(Connection *connection, Buffer *message, int descriptor);
void connection_ask_for_tending(Connection *connection);
