/*
 * Any number of Python's threads on one of libmetald's connections.
 *
 * The GIL is the connection's lock. The library runs no Python code, so neither a finalizer, a
 * signal handler nor a fork finds it half way through a change. Of the threads that wait, one reads
 * the answers for all, and the others sleep until theirs has come or the reader has left.
 */
#pragma once

#include "client/python/extension/values.h"

#include "client/lib/staging.h"

typedef struct PyConnection {
    PyObject head;
    Connection connection;
    StagingPool staging;
    bool has_ended; /* an answer has said that the daemon is stopping */
    bool has_reader;
    List sleepers;
    uint64_t gpu_ns; /* of the job that was answered last; 0 once a wait has been much longer */

    /* The finisher is the package's thread that calls back for submitted requests. */
    bool has_finisher;
    size_t unanswered; /* of those requests */
    List answered;     /* the others, until it has called back */
} PyConnection;

extern const Sharing sharing_under_gil;

/* Until the request has been answered. For NULL, which is the finisher's, until `answered` has one
 * or none is to come. False if a signal handler has raised an exception. */
bool wait_for_answer(PyConnection *self, const Request *request);

/* Until the daemon has taken all that has been sent so far. False as above. */
bool wait_until_sent(PyConnection *self);

/* After anything that may have answered requests. */
void wake_sleepers(PyConnection *self);
