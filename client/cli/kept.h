/* An output that was too large for the reply, and is an array of the connection's instead. */
#pragma once

#include "client/cli/session.h"

static inline bool output_is_kept(const Object *output)
{
    return object_is(object_get(output, "kind"), MSGPACK_OBJECT_STR);
}

/* Its holder closes it, even if it could not be opened. */
typedef struct KeptOutput {
    TypedArray array; /* its bytes are the part that was fetched last */
    uint64_t offset;  /* of that part */
    const Object *id;
    Session session; /* of its own, since the reply that names the array is still in use */
    Error *error;
} KeptOutput;

bool kept_open(KeptOutput *kept, const Object *output, Session *session);
void kept_close(KeptOutput *kept);

/* Some whole numbers from byte `offset` on, valid until the next call. Empty with the error set. */
Text kept_fetch(KeptOutput *kept, uint64_t offset);
