/* Lists a back end's devices from a child process, so that the front loads no GPU library and a
 * driver that hangs or crashes costs only its own devices. */
#pragma once

#include "daemon/backends/backend.h"

/* Blocks. Always lists at least one device, which may have a problem. */
size_t probe_devices(const char *backend, const BackendSettings *settings,
                     DeviceInfo devices[MAX_DEVICES_PER_BACKEND]);

/* The body of `metald --probe BACKEND`. */
int probe_main(const Backend *backend);
