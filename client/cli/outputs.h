/* Where a run's outputs go: -o [NAME=]FILE. Either every file is written whole, or none is. */
#pragma once

#include "client/cli/options.h"
#include "proto/decode.h"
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

/* Before the job runs: checks the formats and the folders. */
bool destinations_read(Destinations *destinations, const Words *words, Error *error);

bool destinations_write(Destinations *destinations, const Object *result, Error *error);

/* Where the output went, or NULL if it is still to be printed. */
const char *destinations_path_of(const Destinations *destinations, const Object *output);
