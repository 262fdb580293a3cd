/* Finds the daemon, and starts one where that is allowed. */
#pragma once

#include "proto/error.h"

/* Returns a socket that does not block, or -1. `socket_path` is NULL for the usual place; a
 * daemon is never started for a path that was named. */
int dial(const char *socket_path, bool may_start, Error *error);
