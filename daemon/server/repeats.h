/*
 * A program that runs many small jobs mostly sends the same few requests. A connection remembers
 * the job that each became, and one with the same bytes gets a copy instead of being read and
 * bound.
 *
 * That is only for jobs whose meaning cannot change: those over numbers and the connection's own
 * arrays, with no named library. What is remembered holds nothing. It has ids, which are never used
 * twice, and if one of them is gone the request takes the usual way to its error.
 */
#pragma once

#include "daemon/server/run.h"

/* For a kernel's run that is packed and about to be queued. */
void repeats_remember(const Run *run);

/* For a call that is not yet decoded. If this is true, it has become a run. */
bool repeats_try(Call *call);

void repeats_forget(Connection *connection);
