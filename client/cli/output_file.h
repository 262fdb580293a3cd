/* Writes outputs of a result into one file, in its format. */
#pragma once

#include "client/cli/formats/names.h"
#include "client/cli/replacement.h"
#include "client/cli/session.h"

/* It points into the session's reply. */
typedef struct Output {
    Text name;
    const Object *value;
    const Object *struct_type; /* or NULL */
} Output;

/* Only .npz takes more than one. The caller finishes the replacement. */
bool output_file_write(Replacement *file, FileFormat format, const Output *outputs, size_t count,
                       Session *session);

/* Whether it was too large for the reply, and is an array of the connection's instead. */
static inline bool output_is_kept(const Object *output)
{
    return object_is(object_get(output, "kind"), MSGPACK_OBJECT_STR);
}
