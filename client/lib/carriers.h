/*
 * Large data in the program's own memory travels in shared arrays instead of through the socket.
 * New ones cost more to touch and to pin than a job does to run, so the client keeps some.
 */
#pragma once

#include "client/lib/job.h"

/* Before a run's request is begun: gives carriers to the arguments that are worth it, if the daemon
 * has any to give, and copies the inputs into them. */
void carriers_load(metald_job *job);

/* Takes them from the arguments. Unless the job `is_done`, the device may still be using them, so
 * they will not be used again. It sends no request, so an answer's handler may call it. */
void carriers_unload(metald_job *job, bool is_done);

/* Frees those that are not worth keeping. */
void carriers_trim(metald_client *client);

/* Frees all that are kept, for a client that has run out of memory. Says whether there were any. */
bool carriers_give_way(metald_client *client);
