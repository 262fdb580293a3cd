/* Who is at the other end of a new connection, and whether they may stay. */
#pragma once

#include "daemon/server/server.h"

/* NULL for one that has been told why not. The socket stays the caller's. */
Owner *visitor_admit(Server *server, int socket);
