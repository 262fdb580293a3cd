/* One run of metalctl: its options, its connection, and how it ended. */
#pragma once

#include "client/cli/options.h"
#include "client/include/metald.h"
#include "proto/decode.h"
#include "proto/encode.h"

typedef struct Session {
    Options options;
    Words operands; /* after the command's name */
    bool as_json;
    bool may_start_daemon;
    metald_client *client; /* connected when first needed */
    Buffer fields;         /* of the next request */
    Message reply;
    Error error;
} Session;

/* Starts the fields of the next request. */
Container session_begin(Session *session);

/* Sends them. The result is valid until the next call; NULL leaves the session's error set. */
const Object *session_call(Session *session, const char *method);

/* Adds the fields that say what to compile and where. `path` is NULL for a built-in. */
bool session_add_build_fields(Session *session, const char *path, Container *fields);

/* Reads a whole-number option, if it was given, into the field `name`. */
bool session_add_count(Session *session, OptionName option, const char *name, Container *fields);

/* The commands. Each prints its result, or returns false with the session's error set. */
bool command_run(Session *session);
bool command_kernels(Session *session);
bool command_compile(Session *session);
bool command_history(Session *session);
bool command_status(Session *session);
bool command_stop(Session *session);
bool command_selftest(Session *session);
bool command_service(Session *session);

/* `status` and `stop`, with what an installed service changes about them. */
bool command_status_with_service(Session *session);
bool command_stop_with_service(Session *session);
