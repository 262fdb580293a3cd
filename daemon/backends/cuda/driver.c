#include "daemon/backends/cuda/driver.h"

#include "daemon/support/symbols.h"

CudaDriver cuda;

bool cuda_driver_load(Error *error)
{
#define CUDA_SYMBOL(name, symbol, ...) {#symbol, offsetof(CudaDriver, name)},
    static const Symbol symbols[] = {CUDA_FUNCTIONS(CUDA_SYMBOL)};
#undef CUDA_SYMBOL
    void *library = symbols_open((const char *const[]){"libcuda.so.1", NULL}, error);
    if (!library) {
        return FAIL(error, ERROR_NO_DEVICE, "no NVIDIA driver is installed (libcuda.so.1)");
    }
    return symbols_load(library, symbols, COUNT_OF(symbols), &cuda, error) &&
           cuda_check(cuda.initialize(0), "start the NVIDIA driver", error);
}

bool cuda_check(CudaResult result, const char *action, Error *error)
{
    if (result == CUDA_OK) {
        return true;
    }
    const char *name = NULL;
    const char *text = NULL;
    cuda.error_name(result, &name);
    cuda.error_text(result, &text);
    ErrorCode code = result == CUDA_OUT_OF_MEMORY ? ERROR_OUT_OF_MEMORY
                     : cuda_is_fault(result)      ? ERROR_KERNEL_FAULT
                                                  : ERROR_SYSTEM;
    error_set(error, code, "%s (%s)", text ? text : "unknown error", name ? name : "no name");
    if (code != ERROR_KERNEL_FAULT) {
        error_prefix(error, "cannot %s: ", action);
    }
    return false;
}

bool cuda_is_fault(CudaResult result)
{
    enum {
        ILLEGAL_ADDRESS = 700,
        LAUNCH_TIMEOUT = 702,
        ASSERTION = 710,
        STACK_ERROR = 714,
        LAUNCH_FAILED = 719
    };

    return result == ILLEGAL_ADDRESS || result == LAUNCH_TIMEOUT || result == ASSERTION ||
           (result >= STACK_ERROR && result <= LAUNCH_FAILED);
}
