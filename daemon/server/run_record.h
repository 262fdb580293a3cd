/* A numbered run's row in the history. One that lasts is also written while it is unfinished, so
 * that a crash of the daemon leaves a trace of it. */
#pragma once

#include "daemon/server/run.h"

void run_record_begin(Run *run, Origin origin);

/* Writes it as unfinished now. */
void run_record_progress(Run *run);

void run_record_end(Run *run, const Error *outcome);

/* Appends copies of the rows of the unfinished runs that pass, newest first. */
void runs_list(const Server *server, const Filter *filter, List *rows);
