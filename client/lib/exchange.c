/* A request's way to the daemon, the wait, and its answer's way back. */
#include "client/lib/client.h"

#include "client/lib/releases.h"
#include "proto/cores.h"
#include "proto/socket.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

/* A request's buffer that has grown past this is not kept for the next. */
#define KEPT_REQUEST_SIZE MIB

#define NO_DEADLINE UINT64_MAX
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
        milliseconds = (int)smaller(divide_up(left_ns, MILLISECOND_NS), INT_MAX);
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

void client_prepare_exchanges(metald_client *client)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_for_forks);
    client->forks = forks;
    client->shortcut_call.on_answer = on_shortcut_answer;
    client->poll_ns = available_cores() >= FEWEST_CORES_FOR_POLLING ? POLL_NS : 0;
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
