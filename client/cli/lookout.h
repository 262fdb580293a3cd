/* Asks the daemon without ever waiting for it, so that a display goes on when the daemon does not.
 * One question is open at a time. One thread uses it, and it must not move while it is open. */
#pragma once

#include "client/lib/client.h"

/* Zeroed, it is closed. */
typedef struct Lookout {
    metald_client *client; /* its own; NULL while it is closed */
    Exchange question;
    bool is_asking;
} Lookout;

/* It starts no daemon. */
bool lookout_open(Lookout *lookout);
void lookout_close(Lookout *lookout);

/* Asks with one field. */
void lookout_ask(Lookout *lookout, const char *method, const char *field, uint64_t value);

/* Reads what has come. When that is the answer, it moves into `reply`, and its result is returned.
 * An error closes the lookout. */
const Object *lookout_collect(Lookout *lookout, Message *reply, Error *error);

/* For poll; -1 while it is closed. */
static inline int lookout_descriptor(const Lookout *lookout)
{
    return metald_descriptor(lookout->client);
}
