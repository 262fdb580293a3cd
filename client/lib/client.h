/* A connection, and the requests that are under way on it. One thread at a time uses it. */
#pragma once

#include "client/lib/failure.h"
#include "proto/decode.h"
#include "proto/encode.h"
#include "proto/inbox.h"
#include "proto/list.h"
#include "proto/shared_memory.h"

#include <sys/types.h>

/* A request and, later, its answer. Zeroed, it is unused. */
typedef struct Exchange {
    ListNode node;
    uint32_t id;
    bool is_pending;
    void (*on_answer)(struct Exchange *exchange); /* may be NULL */
    Message reply;
    const Object *result;
    int descriptor; /* that came with the answer, or -1 */
    Error error;
} Exchange;

/* What a client frees when it disconnects. Each such object starts with one. */
typedef struct Owned {
    ListNode node;
    void (*free)(struct Owned *owned);
} Owned;

struct metald_client {
    int socket;
    unsigned forks;   /* of this process, when it connected */
    uint64_t poll_ns; /* how long to wait awake; 0 for not at all */
    char *device;     /* or NULL */
    char *name;       /* or NULL */
    Inbox inbox;
    uint32_t last_id;
    List pending;       /* of Exchange, oldest first */
    List finished_jobs; /* that nobody has waited for */
    List owned;
    List idle_carriers; /* these three: see carriers.h */
    List spoilt_carriers;
    bool cannot_share;
    Error broken;       /* why the connection is of no more use */
    Buffer request;     /* reused for each */
    Exchange last_call; /* of client_call */
    Exchange shortcut_call;
    /* May be NULL. It is told how much of a message has passed the socket, and what is known of
     * its size so far. */
    void (*on_transfer)(bool is_sending, uint64_t done, uint64_t size);
};

/* Once, for a new client. */
void client_prepare_exchanges(metald_client *client);

/* Starts a request in the client's buffer, for the caller to add fields to. */
Container client_begin(metald_client *client, const char *method);

/* Sends that request. The exchange must stay where it is until it is answered or abandoned, and
 * is answered at once if the connection breaks. */
void client_send(metald_client *client, Exchange *exchange);

/* `expected_ns` is how long a GPU will probably need, or 0. */
void client_wait(metald_client *client, Exchange *exchange, uint64_t expected_ns);

/* The same, but it gives up at that time of monotonic_ns. */
void client_wait_until(metald_client *client, Exchange *exchange, uint64_t expected_ns,
                       uint64_t deadline_ns);

/* An answer's result, as MessagePack. */
Text exchange_result_bytes(const Exchange *exchange);

/* Maps the shared memory that came with an answer. */
bool exchange_map(const Exchange *exchange, size_t size, Mapping *mapping, Error *error);

/* Begins a request with the caller's MessagePack map, or NULL, as its fields. Fails, and reports
 * it, unless that is one whole value. */
bool client_begin_packed(metald_client *client, const char *method, const void *fields,
                         size_t size);

/* Handles the answers that have arrived, without waiting. */
void client_poll(metald_client *client);

/* Sends the request and waits. The result is valid until the next call; NULL is reported. */
const Object *client_call(metald_client *client);

/* Sends the request, and drops the answer when it comes. */
void client_send_and_forget(metald_client *client);

/* Frees the answer, or drops it when it comes. */
void client_abandon(metald_client *client, Exchange *exchange);

/* A zeroed object that starts with an Owned, or NULL, which is reported. */
void *client_new_owned(metald_client *client, size_t size, void (*free_owned)(Owned *owned),
                       bool is_job);
void client_free_owned(metald_client *client, Owned *owned);

/* Copies as much of a caller's growable struct as both sides know. `given` may be NULL. */
bool read_sized_struct(void *known, size_t known_size, const void *given, Error *error);

bool check_known_flags(uint64_t flags, uint64_t known, Error *error);

bool shape_from_public(metald_dtype dtype, const metald_shape *given, Shape *shape, Error *error);
