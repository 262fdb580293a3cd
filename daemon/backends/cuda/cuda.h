/* NVIDIA GPUs, through the driver and NVRTC. Both are loaded at run time. */
#pragma once

#include "daemon/backends/backend.h"

extern const Backend cuda_backend;
