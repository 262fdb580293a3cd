#include "client/python/extension/waiting.h"

#include <poll.h>

/* Python runs signal handlers between two turns of a wait. */
#define TURN_MILLISECONDS 50

/* Not on the stack, which goes with a thread that Python ends at its exit. */
typedef struct Sleeper {
    ListNode node;
    const Request *request;
    PyThread_type_lock alarm;
    bool is_woken;
} Sleeper;

static bool is_over(const PyConnection *self, const Request *request)
{
    const Connection *connection = &self->connection;
    /* The last to wait sends the rest. */
    if (connection->unsent.size > 0 && !connection->pending.first && !self->answered.first) {
        return false;
    }
    return request ? !request->is_pending : self->answered.first || self->unanswered == 0;
}

void wake_sleepers(PyConnection *self)
{
    LIST_EACH(node, &self->sleepers) {
        Sleeper *sleeper = LIST_ITEM(node, Sleeper, node);
        bool is_next_reader = node == self->sleepers.first && !self->has_reader;
        if (!sleeper->is_woken && (is_next_reader || is_over(self, sleeper->request))) {
            sleeper->is_woken = true;
            PyThread_release_lock(sleeper->alarm);
        }
    }
}

static void sleep_a_turn(PyConnection *self, const Request *request)
{
    Sleeper *sleeper = calloc(1, sizeof *sleeper);
    PyThread_type_lock alarm = sleeper ? PyThread_allocate_lock() : NULL;
    if (alarm) {
        *sleeper = (Sleeper){.request = request, .alarm = alarm};
        PyThread_acquire_lock(alarm, NOWAIT_LOCK);
        list_append(&self->sleepers, &sleeper->node);
        PyThreadState *thread = PyEval_SaveThread();
        PyThread_acquire_lock_timed(alarm, TURN_MILLISECONDS * 1000, true);
        PyEval_RestoreThread(thread);
        list_remove(&self->sleepers, &sleeper->node);
        PyThread_free_lock(alarm);
    } else {
        PyErr_NoMemory();
    }
    free(sleeper);
}

static void read_a_turn(PyConnection *self)
{
    uint64_t expected_ns = self->gpu_ns;
    uint64_t start = monotonic_ns();
    self->has_reader = true;
    connection_wait_for_any(&self->connection, expected_ns,
                            start + TURN_MILLISECONDS * MILLISECOND_NS);
    self->has_reader = false;
    if (self->gpu_ns == expected_ns && monotonic_ns() - start > 2 * expected_ns) {
        self->gpu_ns = 0;
    }
}

/* Someone must read meanwhile, because the daemon stops reading from a client that does not. */
static void send_a_turn(PyConnection *self)
{
    struct pollfd socket = {self->connection.socket, self->has_reader ? POLLOUT : POLLOUT | POLLIN};
    PyThreadState *thread = PyEval_SaveThread();
    poll(&socket, 1, TURN_MILLISECONDS);
    PyEval_RestoreThread(thread);
    if (!self->has_reader) {
        connection_poll(&self->connection);
    }
    connection_flush(&self->connection);
}

static bool take_turn(PyConnection *self, const Request *request)
{
    /* A finalizer may call while Python exits, when the thread that was reading has been ended. */
    self->has_reader &= Py_IsInitialized() != 0;
    if (self->connection.unsent.size > 0) {
        send_a_turn(self);
    } else if (self->has_reader) {
        sleep_a_turn(self, request);
    } else {
        read_a_turn(self);
    }
    wake_sleepers(self);
    return !PyErr_Occurred() && PyErr_CheckSignals() == 0;
}

bool wait_for_answer(PyConnection *self, const Request *request)
{
    bool may_go_on = true;
    while (may_go_on && !is_over(self, request)) {
        may_go_on = take_turn(self, request);
    }
    return may_go_on;
}

bool wait_until_sent(PyConnection *self)
{
    bool may_go_on = true;
    const Connection *connection = &self->connection;
    uint64_t end = connection->flushed + connection->unsent.size - connection->unsent_offset;
    while (may_go_on && connection->unsent.size > 0 && connection->flushed < end) {
        may_go_on = take_turn(self, NULL);
    }
    return may_go_on;
}

static void *release_gil(void)
{
    return PyEval_SaveThread();
}

static void take_gil(void *thread)
{
    PyEval_RestoreThread(thread);
}

static void wait_in_library(Connection *connection, Request *request)
{
    if (!PyErr_Occurred()) {
        wait_for_answer((PyConnection *)((char *)connection - offsetof(PyConnection, connection)),
                        request);
    }
}

const Sharing sharing_under_gil = {release_gil, take_gil, wait_in_library};
