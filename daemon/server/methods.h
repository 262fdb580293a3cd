/* The protocol's methods: one table, in methods.c. docs/protocol.md describes each. */
#pragma once

#include "daemon/server/call.h"

/* Those of a job with one kernel, of a command list, and of one of its steps. */
extern const Field run_fields[];
extern const Field batch_fields[];
extern const Field step_fields[];

/* Checks the fields, and hands the call to its method. */
void methods_call(Call *call, Text name);

/* A method answers its call, now or later. It may instead return false with `call->error` set,
 * and is then answered for. */
bool method_version(Call *call);
bool method_shortcut(Call *call);
bool method_status(Call *call);
bool method_activity(Call *call);
bool method_progress(Call *call);
bool method_stop(Call *call);
bool method_history(Call *call);
bool method_run(Call *call);
bool method_batch(Call *call);
bool method_submit(Call *call);
bool method_wait(Call *call);
bool method_cancel(Call *call);
bool method_kernels(Call *call);
bool method_load(Call *call);
bool method_unload(Call *call);
bool method_libraries(Call *call);
bool method_put(Call *call);
bool method_get(Call *call);
bool method_rm(Call *call);
bool method_arrays(Call *call);
bool method_array_new(Call *call);
bool method_array_free(Call *call);
bool method_array_write(Call *call);
bool method_array_read(Call *call);
bool method_array_map(Call *call);
bool method_array_unmap(Call *call);
