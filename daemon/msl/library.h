/*
 * Metal source for the devices that have no Metal: it becomes C++, which a target's compiler
 * builds one kernel at a time, through the cache on disk.
 *
 * These block, and several threads may use one library at once. The first three have the form of
 * the Backend's own calls.
 */
#pragma once

#include "daemon/backends/backend.h"
#include "daemon/support/digest.h"

typedef struct MslTarget MslTarget;

typedef struct MslCompilation {
    Text program; /* the C++ */
    Text source;  /* the user's, for error messages */
    bool fast_math;
    bool has_row_subscripts;
} MslCompilation;

/* A back end's device starts with one of these, and outlives its libraries. */
struct MslTarget {
    const BackendSettings *settings;
    const char *runtime; /* its header in runtime/ */
    Digest identity;     /* of the compiler and the processor */
    bool (*compile)(const MslTarget *target, const MslCompilation *compilation, Buffer *binary,
                    Error *error);
    bool wants_row_subscripts; /* see row_subscripts.c */
};

/* The source is not read until something is not in the cache. */
void *msl_library_open(void *target, Text source, bool fast_math);
bool msl_library_kernels(void *library, Container *names, Error *error);
void msl_library_close(void *library);

MslTarget *msl_library_target(void *library);

typedef struct MslBinary {
    Buffer contents; /* the caller frees it either way */
    Path path;
} MslBinary;

bool msl_build(void *library, const PipelineRequest *request, MslBinary *binary,
               PipelineReport *report, Error *error);
