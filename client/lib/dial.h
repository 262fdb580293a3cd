/* Finds the daemon, and starts one where that is allowed. */
#pragma once

#include "proto/paths.h"

/* Returns a socket that does not block, or -1. `socket_path` is NULL for the usual place; a
 * daemon is never started for a path that was named, or that a service manager owns. */
int dial(const char *socket_path, bool may_start, Error *error);

/* METALD_BIN, else beside this library or the program that it is linked into, else a bare name
 * to look for on PATH. */
void dial_find_daemon(Path *program);
