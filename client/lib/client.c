#include "client/lib/client.h"

#include "client/lib/dial.h"
#include "client/lib/releases.h"
#include "proto/cores.h"
#include "proto/paths.h"
#include "proto/socket.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

_Static_assert((int)METALD_FLOAT64 == DTYPE_FLOAT64 && (int)METALD_INT32 == DTYPE_INT32 &&
                   METALD_MAX_RANK == MAX_RANK,
               "the two lists have the same order");

/* A request's buffer that has grown past this is not kept for the next. */
#define KEPT_REQUEST_SIZE MIB

#define NO_DEADLINE UINT64_MAX
#define NS_PER_MS 1000000
#define POLL_NS 100000
#define LONGEST_POLLED_JOB_NS 5000000

/* A program that makes only a few requests would not earn back the cost of a shortcut. */
#define REQUESTS_BEFORE_SHORTCUT 16

/* How many forks lie between the first process and this one. Asking for the process's id instead
 * would be a system call for each job. */
static atomic_uint forks;

static void count_fork(void)
{
    forks++;
}

static void watch_for_forks(void)
{
    pthread_atfork(NULL, NULL, count_fork);
}

static void answer(metald_client *client, Exchange *exchange)
{
    list_remove(&client->pending, &exchange->node);
    exchange->is_pending = false;
    if (exchange->on_answer) {
        exchange->on_answer(exchange);
    }
}

/* A request is never sent twice, since the daemon may have run it. */
static void fail_pending(metald_client *client)
{
    while (client->pending.first) {
        Exchange *exchange = LIST_ITEM(client->pending.first, Exchange, node);
        error_copy(&exchange->error, &client->broken);
        answer(client, exchange);
    }
}

static bool is_usable(metald_client *client)
{
    if (!client->broken.code && client->forks != forks) {
        error_set(&client->broken, ERROR_NO_DAEMON,
                  "this connection belongs to the parent process; connect again after fork");
    }
    if (client->broken.code) {
        fail_pending(client);
    }
    return !client->broken.code;
}

static Exchange *find_pending(const metald_client *client, const Object *id)
{
    LIST_EACH(node, &client->pending) {
        if (LIST_ITEM(node, Exchange, node)->id == object_uint(id)) {
            return LIST_ITEM(node, Exchange, node);
        }
    }
    return NULL;
}

/* Takes the message. */
static void handle_reply(metald_client *client, Message *message)
{
    const Object *id = object_at(&message->root, 1);
    const Object *failure = object_at(&message->root, 2);
    const Object *result = object_at(&message->root, 3);
    int descriptor = object_uint(object_get(result, "descriptors")) > 0
                         ? inbox_take_descriptor(&client->inbox)
                         : -1;
    bool is_response = object_uint(object_at(&message->root, 0)) == MESSAGE_RESPONSE && result;
    Exchange *exchange = is_response ? find_pending(client, id) : NULL;
    if (exchange && object_is(id, MSGPACK_OBJECT_POSITIVE_INTEGER)) {
        if (object_is(failure, MSGPACK_OBJECT_MAP)) {
            decode_error(failure, &exchange->error);
            releases_explain(failure, &exchange->error);
        }
        exchange->reply = *message;
        exchange->result = result;
        exchange->descriptor = descriptor;
        answer(client, exchange);
        return;
    }
    if (is_response && object_is(id, MSGPACK_OBJECT_NIL)) {
        decode_error(failure, &client->broken);
    }
    if (descriptor >= 0) {
        close(descriptor);
    }
    message_free(message);
}

static void handle_replies(metald_client *client)
{
    Message message = {0};
    shortcut_look(&client->inbox.shortcut);
    while (!client->broken.code && inbox_next(&client->inbox, UINT64_MAX, &message.frame,
                                              &client->broken) == SCAN_COMPLETE) {
        if (message_decode(&message, &client->broken)) {
            handle_reply(client, &message);
        } else {
            message_free(&message);
        }
        message = (Message){0};
    }
    if (client->broken.code) {
        fail_pending(client);
    }
}

static bool receive(metald_client *client)
{
    Receipt receipt = inbox_receive(&client->inbox, client->socket);
    int cause = errno;
    /* Also if the socket has ended, since the last replies may be in the shortcut. */
    handle_replies(client);
    if (client->on_transfer && receipt == RECEIVED_DATA) {
        client->on_transfer(false, client->inbox.bytes.size - client->inbox.consumed,
                            client->inbox.scanner.offset);
    }
    if (!client->broken.code && (receipt == RECEIVED_END || receipt == RECEIVE_FAILED)) {
        bool has_gone = receipt == RECEIVED_END || cause == ECONNRESET;
        error_set(&client->broken, ERROR_NO_DAEMON, "the connection to the daemon broke: %s",
                  has_gone ? "it has stopped" : strerror(cause));
        fail_pending(client);
    }
    return receipt == RECEIVED_DATA && !client->broken.code;
}

void client_poll(metald_client *client)
{
    if (!is_usable(client)) {
        return;
    }
    /* The caller may go on to wait for the socket. */
    shortcut_watch(&client->inbox.shortcut, false);
    while (receive(client)) {
    }
}

/* False if the deadline has passed. */
static bool wait_for(const metald_client *client, short events, uint64_t deadline_ns)
{
    int milliseconds = -1;
    if (deadline_ns != NO_DEADLINE) {
        uint64_t left_ns = deadline_ns - smaller(monotonic_ns(), deadline_ns);
        milliseconds = (int)smaller((left_ns + NS_PER_MS - 1) / NS_PER_MS, INT_MAX);
    }
    poll(&(struct pollfd){.fd = client->socket, .events = events}, 1, milliseconds);
    return milliseconds != 0;
}

static Container begin_request(metald_client *client, const char *method)
{
    client->last_id = client->last_id % UINT32_MAX + 1;
    buffer_truncate(&client->request, 0);
    encode_request_head(&client->request, client->last_id, method);
    return encode_map(&client->request);
}

/* A daemon that has none to give, or a forwarded socket, leaves the connection as it is. */
static void on_shortcut_answer(Exchange *exchange)
{
    metald_client *client = LIST_ITEM(&exchange->node, metald_client, shortcut_call.node);
    /* A daemon that polls has been told, or has found, that there are cores to spare. */
    if (exchange->descriptor >= 0 && shortcut_join(&client->inbox.shortcut, exchange->descriptor)) {
        client->poll_ns = POLL_NS;
    }
    exchange->on_answer = NULL;
    client_abandon(client, exchange);
}

Container client_begin(metald_client *client, const char *method)
{
    if (client->last_id == REQUESTS_BEFORE_SHORTCUT && client->shortcut_call.on_answer) {
        Container fields = begin_request(client, "shortcut");
        encode_uint(map_entry(&fields, "layout"), SHORTCUT_LAYOUT);
        client_send(client, &client->shortcut_call);
    }
    return begin_request(client, method);
}

/* Replies are read meanwhile, because the daemon stops reading from a client that does not. */
static void send_by_socket(metald_client *client, Text rest)
{
    size_t size = rest.size;
    while (!client->broken.code && rest.size > 0) {
        ssize_t count = socket_send(client->socket, rest.data, rest.size, -1);
        if (count > 0) {
            rest = text_from(rest, (size_t)count);
            if (client->on_transfer) {
                client->on_transfer(true, size - rest.size, size);
            }
            continue;
        }
        /* If the daemon hung up, its last message says why. */
        int cause = errno;
        client_poll(client);
        if (count < 0 && !client->broken.code) {
            error_set(&client->broken, ERROR_NO_DAEMON, "cannot send to the daemon: %s",
                      strerror(cause));
        } else if (!client->broken.code) {
            wait_for(client, POLLIN | POLLOUT, NO_DEADLINE);
        }
    }
    if (client->broken.code) {
        fail_pending(client);
    }
}

static void send_request(metald_client *client)
{
    Text request = text_of_buffer(&client->request);
    if (!is_usable(client)) {
        return;
    }
    if (!shortcut_offer(&client->inbox.shortcut, request)) {
        send_by_socket(client, request);
    } else if (!shortcut_publish(&client->inbox.shortcut)) {
        send_by_socket(client, text_of(SHORTCUT_NUDGE));
    }
}

void client_send(metald_client *client, Exchange *exchange)
{
    client_abandon(client, exchange);
    exchange->id = client->last_id;
    exchange->is_pending = true;
    list_append(&client->pending, &exchange->node);
    if (client->request.failed) {
        error_set(&exchange->error, ERROR_OUT_OF_MEMORY,
                  "the request is too large; data of 4 GiB or more needs a shared array");
        answer(client, exchange);
    } else {
        send_request(client);
    }
    if (client->request.failed || client->request.capacity > KEPT_REQUEST_SIZE) {
        buffer_free(&client->request);
    }
}

static void wait_awake(metald_client *client, const Exchange *exchange, uint64_t window)
{
    Shortcut *shortcut = &client->inbox.shortcut;
    uint64_t start = monotonic_ns();
    uint64_t yielded_ns = start;
    shortcut_watch(shortcut, true);
    for (uint64_t now = start; exchange->is_pending && now - start < window; now = monotonic_ns()) {
        spin(&yielded_ns, now);
        if (shortcut_socket_is_due(shortcut)) {
            receive(client);
        } else if (shortcut_look(shortcut)) {
            handle_replies(client);
        }
    }
}

/* Waking a sleeping core takes longer than a small job, and costs the daemon as much as several. So
 * a brief wait is spent awake, and so is a longer one for a stream of brief jobs on a GPU. */
static uint64_t awake_window(const metald_client *client, uint64_t expected_ns)
{
    if (expected_ns == 0 || expected_ns >= LONGEST_POLLED_JOB_NS) {
        return client->poll_ns;
    }
    uint64_t for_stream = smaller(client->pending.count * client->poll_ns, LONGEST_POLLED_JOB_NS);
    return for_stream + 2 * expected_ns;
}

void client_wait_until(metald_client *client, Exchange *exchange, uint64_t expected_ns,
                       uint64_t deadline_ns)
{
    if (!exchange->is_pending || !is_usable(client)) {
        return;
    }
    if (client->poll_ns > 0) {
        wait_awake(client, exchange, awake_window(client, expected_ns));
    }
    if (exchange->is_pending) {
        shortcut_watch(&client->inbox.shortcut, false);
        handle_replies(client);
    }
    for (bool has_time = true; exchange->is_pending && has_time;) {
        has_time = wait_for(client, POLLIN, deadline_ns);
        receive(client);
    }
}

void client_wait(metald_client *client, Exchange *exchange, uint64_t expected_ns)
{
    client_wait_until(client, exchange, expected_ns, NO_DEADLINE);
}

const Object *client_call(metald_client *client)
{
    client_send(client, &client->last_call);
    client_wait(client, &client->last_call, 0);
    return report(&client->last_call.error) == METALD_OK ? client->last_call.result : NULL;
}

void client_send_and_forget(metald_client *client)
{
    Exchange exchange = {0};
    client_send(client, &exchange);
    client_abandon(client, &exchange);
}

void client_abandon(metald_client *client, Exchange *exchange)
{
    if (exchange->is_pending) {
        list_remove(&client->pending, &exchange->node);
    }
    if (exchange->result && exchange->descriptor >= 0) {
        close(exchange->descriptor);
    }
    message_free(&exchange->reply);
    error_clear(&exchange->error);
    *exchange = (Exchange){.on_answer = exchange->on_answer, .descriptor = -1};
}

void *client_new_owned(metald_client *client, size_t size, void (*free_owned)(Owned *owned),
                       bool is_job)
{
    Owned *owned = calloc(1, size);
    if (!owned) {
        report_no_memory();
        return NULL;
    }
    owned->free = free_owned;
    list_insert_before(&client->owned, is_job ? NULL : client->owned.first, &owned->node);
    return owned;
}

void client_free_owned(metald_client *client, Owned *owned)
{
    list_remove(&client->owned, &owned->node);
    owned->free(owned);
    free(owned);
}

bool read_sized_struct(void *known, size_t known_size, const void *given, Error *error)
{
    size_t size = given ? *(const size_t *)given : 0;
    memset(known, 0, known_size);
    if (given && (size < sizeof size || size > 4 * KIB)) {
        return FAIL(error, ERROR_BAD_REQUEST, "the options' 'size' must be set to their sizeof");
    }
    for (size_t offset = known_size; offset < size; offset++) {
        if (((const char *)given)[offset]) {
            return FAIL(error, ERROR_BAD_REQUEST,
                        "an option is set that libmetald " RELEASE_VERSION " does not have");
        }
    }
    if (given) {
        memcpy(known, given, smaller(size, known_size));
    }
    return true;
}

bool check_known_flags(uint64_t flags, uint64_t known, Error *error)
{
    return (flags & ~known) == 0 ||
           FAIL(error, ERROR_BAD_REQUEST,
                "a flag is set that libmetald " RELEASE_VERSION " does not have");
}

bool shape_from_public(metald_dtype dtype, const metald_shape *given, Shape *shape, Error *error)
{
    if ((unsigned)dtype >= DTYPE_COUNT) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "%d is no dtype", (int)dtype);
    }
    if (given->rank > MAX_RANK) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "the shape has %zu axes, and the limit is %d",
                    given->rank, MAX_RANK);
    }
    *shape = (Shape){.rank = given->rank};
    for (size_t axis = 0; axis < given->rank; axis++) {
        shape->extents[axis] = given->extents[axis];
    }
    uint64_t bytes;
    return shape_bytes(shape, dtype_size((Dtype)dtype), &bytes) ||
           FAIL(error, ERROR_BAD_ARGUMENT, "the shape %s is too large", shape_text(shape).text);
}

static bool copy_option(char **copy, const char *value, Error *error)
{
    *copy = value ? strdup(value) : NULL;
    return !value || *copy || FAIL(error, ERROR_OUT_OF_MEMORY, "out of memory");
}

static bool open_connection(metald_client *client, const metald_options *given, Error *error)
{
    metald_options options;
    if (!read_sized_struct(&options, sizeof options, given, error)) {
        return false;
    }
    if (!check_known_flags(options.flags, METALD_NO_START, error)) {
        return false;
    }
    if (!copy_option(&client->device,
                     options.device ? options.device : environment_value("METALD_DEVICE"), error) ||
        !copy_option(&client->name, options.name, error)) {
        return false;
    }
    client->socket = dial(options.socket ? options.socket : environment_value("METALD_SOCKET"),
                          !(options.flags & METALD_NO_START), error);
    return client->socket >= 0;
}

metald_client *metald_connect(const metald_options *options)
{
    metald_client *client = malloc(sizeof *client);
    if (!client) {
        report_no_memory();
        return NULL;
    }
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);
    *client =
        (metald_client){.socket = -1,
                        .forks = forks,
                        .shortcut_call.on_answer = on_shortcut_answer,
                        .poll_ns = available_cores() >= FEWEST_CORES_FOR_POLLING ? POLL_NS : 0};
    Error error = {0};
    if (!open_connection(client, options, &error)) {
        report(&error);
        metald_disconnect(client);
        return NULL;
    }
    return client;
}

void metald_disconnect(metald_client *client)
{
    if (!client) {
        return;
    }
    /* The daemon frees what a closed connection held, so nothing more is sent. */
    error_set(&client->broken, ERROR_NO_DAEMON, "the client has disconnected");
    /* Jobs are at the end, so they go before the libraries that they count on. */
    while (client->owned.last) {
        Owned *last = LIST_ITEM(client->owned.last, Owned, node);
        client_free_owned(client, last);
    }
    client_abandon(client, &client->last_call);
    client_abandon(client, &client->shortcut_call);
    if (client->socket >= 0) {
        close(client->socket);
    }
    inbox_free(&client->inbox);
    buffer_free(&client->request);
    error_clear(&client->broken);
    free(client->device);
    free(client->name);
    free(client);
}

int metald_descriptor(const metald_client *client)
{
    return client ? client->socket : -1;
}

/* The result is the last of a response's four parts, so it runs to the end of the frame. */
Text exchange_result_bytes(const Exchange *exchange)
{
    const Buffer *frame = &exchange->reply.frame;
    size_t offset = 1;
    for (int part = 0; part < 3; part++) {
        Scanner scanner = {0};
        Error ignored = {0};
        scanner_advance(&scanner, frame->data + offset, frame->size - offset, UINT64_MAX, &ignored);
        error_clear(&ignored);
        offset += scanner.offset;
    }
    return text_from(text_of_buffer(frame), offset);
}

bool exchange_map(const Exchange *exchange, size_t size, Mapping *mapping, Error *error)
{
    if (exchange->descriptor < 0) {
        return FAIL(error, ERROR_BAD_REQUEST,
                    "shared memory cannot pass through this socket, which may be a forwarded one");
    }
    uint64_t offset = object_uint(object_get(exchange->result, "offset"));
    return mapping_open(mapping, exchange->descriptor, offset, size) ||
           FAIL(error, ERROR_OUT_OF_MEMORY, "cannot map %s: %s", size_text(size).text,
                strerror(errno));
}

bool client_begin_packed(metald_client *client, const char *method, const void *fields, size_t size)
{
    if (!client || !method) {
        report_null(client ? "method" : "client");
        return false;
    }
    Error error = {0};
    if (fields && !scanner_check_whole((Text){fields, size}, &error)) {
        report(&error);
        return false;
    }
    Container empty = client_begin(client, method);
    if (fields) {
        buffer_truncate(&client->request, empty.count_offset - 1);
        buffer_append(&client->request, fields, size);
    }
    return true;
}

metald_status metald_request(metald_client *client, const char *method, const void *fields,
                             size_t fields_size, const void **result, size_t *result_size)
{
    if (!client_begin_packed(client, method, fields, fields_size) || !client_call(client)) {
        return metald_error();
    }
    Text bytes = exchange_result_bytes(&client->last_call);
    if (result) {
        *result = bytes.data;
    }
    if (result_size) {
        *result_size = bytes.size;
    }
    return METALD_OK;
}
