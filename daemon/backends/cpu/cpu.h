/* The CPU as a device: kernels become shared libraries, and run on every core. */
#pragma once

#include "daemon/backends/backend.h"

extern const Backend cpu_backend;
