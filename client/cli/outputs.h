/* Where a run's outputs go: -o [NAME=]FILE or -o [NAME=]@ARRAY. Either every file is written
 * whole, or none is. */
#pragma once

#include "client/cli/session.h"
#include "proto/paths.h"

typedef enum FileFormat {
    FORMAT_NPY,
    FORMAT_JSON,
    FORMAT_RAW
} FileFormat;

typedef struct Destination {
    Text name; /* empty until an output is chosen for it, if none was named */
    const char *path;
    FileFormat format;
    const Object *output;
    Path target;    /* with links followed */
    Path temporary; /* empty where it is written directly, as a pipe is */
} Destination;

typedef struct Destinations {
    Destination *items; /* the holder frees it */
    size_t count;
} Destinations;

/* Before the job runs: checks the formats and the folders. It leaves out those that are arrays. */
bool destinations_read(Destinations *destinations, const Words *words, Error *error);

/* Whether any of these is an array. */
bool destinations_have_arrays(const Words *words);

/* Adds `store` for the arrays, and `keep_over` for the sake of the files. */
bool destinations_add_fields(const Words *words, Container *fields, Error *error);

/* `outputs` is a map by name, and `created` a list of names or NULL. */
bool destinations_write(Destinations *destinations, const Object *outputs, const Object *created,
                        Session *session);

/* Where the output went, or NULL if it is still to be printed. */
const char *destinations_path_of(const Destinations *destinations, const Object *output);

/* Whether it was too large for the reply, and is an array of the connection's instead. */
static inline bool output_is_kept(const Object *output)
{
    return object_is(object_get(output, "kind"), MSGPACK_OBJECT_STR);
}
