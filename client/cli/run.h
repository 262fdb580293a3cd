/* What `run` and `batch` share. */
#pragma once

#include "client/cli/session.h"

/* Adds the fields for the options that are about the job as a whole. */
bool run_add_job_fields(Session *session, Container *fields);

/* Checks where the outputs go, has the request written, and runs or submits it. */
bool run_job(Session *session, const char *method, bool (*write_request)(Session *session));
