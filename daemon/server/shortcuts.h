/* The connections whose requests the loop looks for in shared memory; see proto/shortcut.h. Those
 * are the ones that have a shortcut and were heard from lately, and only while the loop polls. */
#pragma once

#include "daemon/server/connection.h"

/* For each request of any connection. */
void shortcuts_note_request(Connection *connection);

/* Takes the requests that are there. Without `will_again`, clients go back to their sockets. */
void shortcuts_poll(Server *server, bool will_again);

/* Before a connection is freed. */
void shortcuts_forget(Connection *connection);
