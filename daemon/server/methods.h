/* The protocol's methods: one table, in methods.c. docs/protocol.md describes each. */
#pragma once

#include "daemon/server/connection.h"

/* Checks the fields, and hands the call to its method. */
void methods_call(Call *call, Text name);

/* A method answers its call, now or later. It may instead return false with `call->error` set,
 * and is then answered for. */
bool method_version(Call *call);
bool method_status(Call *call);
bool method_stop(Call *call);
bool method_history(Call *call);
bool method_run(Call *call);
bool method_kernels(Call *call);
bool method_load(Call *call);
bool method_unload(Call *call);
bool method_array_new(Call *call);
bool method_array_free(Call *call);
bool method_array_write(Call *call);
bool method_array_read(Call *call);
bool method_array_map(Call *call);
bool method_array_unmap(Call *call);
