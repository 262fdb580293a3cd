#include "tests/bench/bare_cuda.h"

#include "daemon/backends/cuda/nvrtc.h"
#include "tests/bench/bench.h"

#include <stdio.h>

static char architecture[32];

void check_cuda(CudaResult result)
{
    Error error = {0};
    if (!cuda_check(result, "run the baseline", &error)) {
        give_up(error_message(&error));
    }
}

void bare_cuda_open(void)
{
    Error error = {0};
    int device;
    int version;
    int capability[2];
    void *context;
    require(cuda_driver_load(&error), "loading the driver");
    require(nvrtc_load("", &version, &error), "loading NVRTC");
    check_cuda(cuda.device_get(&device, 0));
    check_cuda(cuda.context_retain(&context, device));
    check_cuda(cuda.context_use(context));
    check_cuda(cuda.device_attribute(&capability[0], CUDA_DEVICE_CAPABILITY_MAJOR, device));
    check_cuda(cuda.device_attribute(&capability[1], CUDA_DEVICE_CAPABILITY_MINOR, device));
    snprintf(architecture, sizeof architecture, "-arch=sm_%d%d", capability[0], capability[1]);
}

Buffer bare_cuda_compile(const char *source)
{
    Buffer binary = {0};
    Buffer log = {0};
    if (!nvrtc_compile(source, (const char *[]){architecture, NULL}, &binary, &log)) {
        give_up(buffer_text(&log));
    }
    buffer_free(&log);
    return binary;
}

void *bare_cuda_load(const char *source)
{
    Buffer binary = bare_cuda_compile(source);
    void *module;
    check_cuda(cuda.module_load(&module, binary.data));
    buffer_free(&binary);
    return module;
}
