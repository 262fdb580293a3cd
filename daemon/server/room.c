#include "daemon/server/room.h"

#define MOST_HELD_BYTES (128 * MIB)
#define MOST_UNSENT_BYTES (32 * MIB)
#define MOST_UNSENT_DESCRIPTORS 8
#define PATIENCE_SECONDS 5

static bool has_much_unread(const Connection *connection)
{
    return channel_unsent(connection->channel) > MOST_UNSENT_BYTES ||
           channel_unsent_descriptors(connection->channel) > MOST_UNSENT_DESCRIPTORS;
}

bool room_is_used_up(const Connection *connection)
{
    return connection->held_bytes > MOST_HELD_BYTES || has_much_unread(connection);
}

/* Only earlier calls count, since later ones may be waiting for this one. */
static bool has_room(const Call *call)
{
    const Connection *connection = call->connection;
    if (!connection || !connection->channel || !room_is_used_up(connection)) {
        return true;
    }
    uint64_t held = 0;
    for (const ListNode *node = call->node.previous; node; node = node->previous) {
        held += LIST_ITEM(node, Call, node)->held_bytes;
    }
    return held <= MOST_HELD_BYTES && !has_much_unread(connection);
}

static bool is_out_of_patience(const Call *call)
{
    uint64_t since = larger(call->room_wanted_ns, call->connection->last_read_ns);
    return call->room_wanted_ns && has_much_unread(call->connection) &&
           monotonic_ns() - since >= PATIENCE_SECONDS * SECOND_NS;
}

/* Each that goes on waiting starts the timer again. */
static void on_room_timer(uv_timer_t *timer)
{
    Server *server = timer->data;
    for (const ListNode *next = server->connections.first; next; next = next->next) {
        LIST_EACH(node, &LIST_ITEM(next, Connection, node)->calls) {
            Call *call = LIST_ITEM(node, Call, node);
            if (call->room_wanted_ns) {
                waiters_move(&call->room_waiters, &server->engine.woken);
            }
        }
    }
}

/* Any of its jobs counts, since that may in turn be behind the one that waits for room. */
static bool is_waited_for(const Owner *owner)
{
    LIST_EACH(node, &owner->jobs) {
        const Job *job = LIST_ITEM(node, Job, owner_node);
        for (size_t index = 0; index < job->use_count; index++) {
            const Use *next = LIST_ITEM(job->uses[index]->node.next, Use, node);
            if (next && next->job->owner != owner) {
                return true;
            }
        }
    }
    return false;
}

bool room_is_there(Call *call, Waiter *waiter, Job *job)
{
    if (has_room(call)) {
        return true;
    }
    if (job && is_out_of_patience(call) && is_waited_for(job->owner)) {
        return FAIL(&job->error, ERROR_LIMIT,
                    "the client has left %s of replies unread for %d s, while others waited for it",
                    size_text(channel_unsent(call->connection->channel)).text, PATIENCE_SECONDS);
    }
    if (!call->room_wanted_ns && job && job->use_count > 0) {
        call->room_wanted_ns = monotonic_ns();
    }
    if (call->room_wanted_ns && !uv_is_active((uv_handle_t *)&call->server->room_timer)) {
        uv_timer_start(&call->server->room_timer, on_room_timer, 1000, 0);
    }
    call->connection->may_want_room = true;
    waiter_join(waiter, &call->room_waiters);
    return false;
}

/* One at a time, since each may use up the room. Its call may end, and so may later ones. */
static Call *first_with_room(Connection *connection)
{
    uint64_t held = 0;
    LIST_EACH(node, &connection->calls) {
        Call *call = LIST_ITEM(node, Call, node);
        if (held > MOST_HELD_BYTES || has_much_unread(connection)) {
            return NULL;
        }
        if (call->room_waiters.first) {
            return call;
        }
        held += call->held_bytes;
    }
    connection->may_want_room = false;
    return NULL;
}

void room_wake(Connection *connection)
{
    for (Call *call; connection->may_want_room && (call = first_with_room(connection));) {
        List woken = {0};
        waiters_move(&call->room_waiters, &woken);
        waiters_wake(&woken);
    }
}
