/* NVIDIA's run-time compiler. It runs in a child process, which a deadline can end. */
#pragma once

#include "daemon/backends/backend.h"

/* Loads it into this process. `path` may be empty. The error says what to do about it. */
bool nvrtc_load(const char *path, int *version, Error *error);

/* After nvrtc_load. `options` ends with NULL. A failure leaves the compiler's words in `log`. */
bool nvrtc_compile(const char *program, const char *const *options, Buffer *binary, Buffer *log);

/* The child's main. With the arguments PATH OPTION..., it compiles standard input to standard
 * output. With PATH alone, it prints the version. */
int nvrtc_helper_main(int count, char **arguments);
