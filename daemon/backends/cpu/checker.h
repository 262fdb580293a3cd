/*
 * Runs a work on the CPU with every access checked, whichever device its memory is on. Each
 * dispatch works on copies of its buffers that lie far apart, and a dispatch that makes a bad
 * access changes nothing.
 */
#pragma once

#include "daemon/backends/backend.h"

/* Builds the pipelines of such works. It has only device_open and the calls for libraries and
 * pipelines. */
extern const Backend checking_backend;

/* The regions are those of `owner`. It blocks, and one thread at a time calls it. */
void checker_run(const Backend *owner, Work *work);
