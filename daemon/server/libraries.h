/* Source that a connection has loaded, so that it is sent only once. */
#pragma once

#include "daemon/server/connection.h"

/* The call's `source` or `library`, with a reference for the caller; NULL if it has neither. */
bool libraries_find_source(const Call *call, Source **source, Error *error);
