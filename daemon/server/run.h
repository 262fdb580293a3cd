/* The method `run`: from a request to a job, and from the job to a reply and a row of history. */
#pragma once

#include "daemon/server/server.h"

/* Appends copies of the rows of unfinished runs, newest first: up to `limit`, or that of `job`. */
void runs_list(const Server *server, uint64_t job, uint64_t limit, List *rows);
