/*
 * How much of the daemon's memory one client's open requests and unread replies may take. Past
 * that, no more requests are read. A request that had to wait, for a compile say, learns the size
 * of its reply only afterwards, so it waits for room once more before it takes any.
 */
#pragma once

#include "daemon/server/call.h"

bool room_is_used_up(const Connection *connection);

/* If there is none, the waiter is woken when there may be. `job` may be NULL. One with arrays may
 * keep other clients waiting, and then gets an error instead if its client reads nothing for long.
 */
bool room_is_there(Call *call, Waiter *waiter, Job *job);

/* When the client has read, or calls have ended. */
void room_wake(Connection *connection);
