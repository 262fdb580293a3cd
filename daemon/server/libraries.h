/* Where a request's source comes from: the request, its connection, or a named library. */
#pragma once

#include "daemon/server/call.h"

/* In a command list's setup, and as many in its rounds. */
#define MOST_STEPS 4096

/* Whose arrays and libraries a request means. */
typedef struct Scope {
    Server *server;
    const Owner *owner;
    const Object *kept_libraries; /* by name, for a submitted job that is read back from disk */
} Scope;

static inline Scope scope_of(const Call *call)
{
    return (Scope){call->server, call_owner(call), NULL};
}

/* The name in `library`, or before the dot of a `kernel` that has no other source; or empty. */
Text libraries_name_in(const Object *fields);

/* With a reference for the caller; NULL if the fields name no source. */
bool libraries_find_source(const Scope *scope, const Object *fields, Source **source, Error *error);
