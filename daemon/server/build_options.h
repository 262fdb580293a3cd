/* The fields that say what to compile, which `run` and `kernels` share. */
#pragma once

#include "daemon/server/connection.h"

typedef struct BuildOptions {
    Source *source; /* NULL if neither a source nor a library was given */
    Buffer defines;
    Buffer constants;
    bool fast_math;
} BuildOptions;

/* The caller frees the options either way. */
bool build_options_read(BuildOptions *options, const Call *call, Error *error);
void build_options_free(BuildOptions *options);

/* It points into the options. */
PipelineSpec build_options_spec(const BuildOptions *options, Text kernel);
