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
    bool is_detached;      /* so its data has to be in the request */
    uint64_t awaited_job;  /* whose progress to show, if it is not the connection's own */
    metald_client *client; /* connected when first needed */
    bool takes_floats;     /* see Reading */
    bool has_deep_picture; /* among its inputs, so the pictures that it writes have 16 bits too */
    Buffer fields;         /* of the next request */
    Message reply;
    Error error;
} Session;

bool session_connect(Session *session);

/* Sets the error from libmetald's, and is false. */
bool session_fail_as_library_did(Session *session);

/* Starts the fields of the next request. */
Container session_begin(Session *session);

/* Sends them. The result is valid until the next call; NULL leaves the session's error set. */
const Object *session_call(Session *session, const char *method);

/* Adds the fields that say what to compile and where. `path` is NULL for a built-in. */
bool session_add_build_fields(Session *session, const char *path, Container *fields);

/* Sends the file, with the includes, and adds the field `library`. */
bool session_add_library(Session *session, const char *path, Container *fields);

/* Adds `device`, from the option or else the environment. */
void session_add_device(const Session *session, Container *fields);

/* Adds true under `name` if the option was given. */
void session_add_flag(const Session *session, OptionName option, const char *name,
                      Container *fields);

/* Each reads a whole-number option, if it was given: into `count`, or into the field `name`. */
bool session_read_count(Session *session, OptionName option, uint64_t *count);
bool session_add_count(Session *session, OptionName option, const char *name, Container *fields);

/* The commands. Each prints its result, or returns false with the session's error set. */
bool command_run(Session *session);
bool command_batch(Session *session);
bool command_map(Session *session);
bool command_submit(Session *session);
bool command_wait(Session *session);
bool command_cancel(Session *session);
bool command_put(Session *session);
bool command_get(Session *session);
bool command_rm(Session *session);
bool command_arrays(Session *session);
bool command_load(Session *session);
bool command_unload(Session *session);
bool command_kernels(Session *session);
bool command_compile(Session *session);
bool command_history(Session *session);
bool command_top(Session *session);
bool command_status(Session *session);
bool command_stop(Session *session);
bool command_selftest(Session *session);
bool command_service(Session *session);

/* `status` and `stop`, with what an installed service changes about them. */
bool command_status_with_service(Session *session);
bool command_stop_with_service(Session *session);
