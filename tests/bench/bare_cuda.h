/* The first GPU, used from this process without the daemon. */
#pragma once

#include "daemon/backends/cuda/driver.h"
#include "proto/buffer.h"

/* Ends the run unless the result is success. */
void check_cuda(CudaResult result);

/* Makes the GPU's context current and loads NVRTC, which the next two need. */
void bare_cuda_open(void);

/* These take CUDA C. The second returns a module. */
Buffer bare_cuda_compile(const char *source);
void *bare_cuda_load(const char *source);
