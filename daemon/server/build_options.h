/* The fields that say what to compile, which `run` and `kernels` share. */
#pragma once

#include "daemon/server/libraries.h"

typedef struct BuildOptions {
    Source *source; /* NULL if neither a source nor a library was given */
    Text library;   /* its name, if it has one; points into the request */
    Buffer defines;
    Buffer constants;
    bool fast_math;
} BuildOptions;

/* Where `fields` name no source, they take that of `outer`, and also those of its macros, constants
 * and math mode that they lack. `outer` may be NULL. The caller frees the options either way. */
bool build_options_read(BuildOptions *options, const Scope *scope, const Object *fields,
                        const BuildOptions *outer, Error *error);

/* Appends #define lines for that source. */
bool build_options_read_defines(Buffer *defines, const Object *given, Text source, Error *error);
void build_options_free(BuildOptions *options);

/* It points into the options. */
PipelineSpec build_options_spec(const BuildOptions *options, Text kernel);

/* The fields' `kernel`, without the library's name that it may start with. */
Text build_options_kernel(const Object *fields);
