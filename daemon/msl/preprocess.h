/* Runs the system's preprocessor over Metal source. It blocks; any thread may call it. */
#pragma once

#include "daemon/backends/backend.h"
#include "daemon/support/process.h"

bool msl_preprocess(const BackendSettings *settings, Text source, Buffer *preprocessed,
                    Error *error);

/* Runs a compiler. Its complaints become a compile error about the user's `source`. The caller
 * frees `result` either way. */
bool msl_run_compiler(const BackendSettings *settings, const char *const *arguments, Text input,
                      Text source, ProcessResult *result, Error *error);

/* Asks the C++ compiler what it is, which also shows that it works. `flag` may be NULL. */
bool msl_identify_compiler(const BackendSettings *settings, const char *flag, Buffer *identity,
                           Error *error);
