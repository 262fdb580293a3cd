#include "daemon/backends/cuda/cuda.h"

#include "daemon/backends/cuda/device.h"
#include "daemon/backends/cuda/nvrtc.h"
#include "daemon/backends/cuda/recording.h"
#include "daemon/msl/preprocess.h"
#include "daemon/support/memory.h"

#include <stdio.h>
#include <unistd.h>

/* From Volta on, threads that have returned do not hold up a barrier. */
#define OLDEST_CAPABILITY 70
/* Each further entry point compiles the kernel again. Long ones are slow at that, and gain little.
 */
#define LARGEST_WITH_FAST_ENTRIES (32 * KIB)

static int attribute_of(int device, int attribute)
{
    int value = 0;
    cuda.device_attribute(&value, attribute, device);
    return value;
}

static int capability_of(int device)
{
    return attribute_of(device, CUDA_DEVICE_CAPABILITY_MAJOR) * 10 +
           attribute_of(device, CUDA_DEVICE_CAPABILITY_MINOR);
}

/* NVRTC stays out of this process: it is large, and only the children use it. */
static bool identify_compilers(const BackendSettings *settings, Buffer *identity, Error *error)
{
    if (!msl_identify_compiler(settings, NULL, identity, error)) {
        return false;
    }
    const char *arguments[] = {process_own_program(), "--helper", "cuda", settings->nvrtc.text,
                               NULL};
    ProcessResult result;
    bool works = process_run(arguments, text_of(""), 30, &result, error) &&
                 (process_succeeded(&result) ||
                  FAIL(error, ERROR_NO_DEVICE, "%s", buffer_text(&result.errors)));
    buffer_printf(identity, "NVRTC %s", buffer_text(&result.output));
    process_result_free(&result);
    return works;
}

static void describe_device(int ordinal, DeviceInfo *info)
{
    int device = 0;
    size_t memory_size = 0;
    cuda.device_get(&device, ordinal);
    cuda.device_memory(&memory_size, device);
    *info = (DeviceInfo){
        .preference = 1 + (uint32_t)attribute_of(device, CUDA_DEVICE_MULTIPROCESSORS),
        .is_gpu = true,
        .wakes_when_idle = true,
        .has_own_memory = true,
        .started_groups_keep_running = true,
        .memory_size = memory_size,
        .compute_units = (uint32_t)attribute_of(device, CUDA_DEVICE_MULTIPROCESSORS),
        .threadgroup_memory = (uint32_t)attribute_of(device, CUDA_DEVICE_SHARED_MEMORY),
        .batch_limit = LONGEST_CHAIN,
    };
    for (int axis = 0; axis < 3; axis++) {
        info->max_group_extents[axis] =
            (uint32_t)attribute_of(device, CUDA_DEVICE_MAX_BLOCK_X + axis);
    }
    snprintf(info->name, sizeof info->name, "cuda:%d", ordinal);
    cuda.device_name(info->description, sizeof info->description, device);
    if (capability_of(device) < OLDEST_CAPABILITY) {
        device_set_problem(info, "it is older than compute capability 7.0");
    }
}

static size_t list_devices(const BackendSettings *settings,
                           DeviceInfo devices[MAX_DEVICES_PER_BACKEND])
{
    Error error = {0};
    Buffer identity = {0};
    int found = 0;
    if (cuda_driver_load(&error) &&
        cuda_check(cuda.device_count(&found), "count the GPUs", &error)) {
        if (found == 0) {
            error_set(&error, ERROR_NO_DEVICE, "the NVIDIA driver shows no GPU");
        } else {
            identify_compilers(settings, &identity, &error);
        }
    }
    size_t count = smaller((size_t)found, MAX_DEVICES_PER_BACKEND);
    devices[0] = (DeviceInfo){.name = "cuda"};
    for (size_t index = 0; index < count; index++) {
        describe_device((int)index, &devices[index]);
    }
    count = larger(count, 1);
    for (size_t index = 0; error.code && index < count; index++) {
        device_set_problem(&devices[index], "%s", error_message(&error));
    }
    buffer_free(&identity);
    error_clear(&error);
    return count;
}

static bool compile(const MslTarget *target, const MslCompilation *compilation, Buffer *binary,
                    Error *error)
{
    const char *arguments[] = {
        process_own_program(),
        "--helper",
        "cuda",
        target->settings->nvrtc.text,
        ((const CudaDevice *)target)->architecture_option,
        "-std=c++20",
        "-default-device",
        compilation->source.size <= LARGEST_WITH_FAST_ENTRIES ? "-DMETALD_WITH_FAST_ENTRIES"
                                                              : "-UMETALD_WITH_FAST_ENTRIES",
        compilation->fast_math ? "--use_fast_math" : NULL,
        NULL,
    };
    ProcessResult result;
    bool compiled = msl_run_compiler(target->settings, arguments, compilation->program,
                                     compilation->source, &result, error);
    *binary = buffer_take(&result.output);
    process_result_free(&result);
    return compiled;
}

static void *device_open(const BackendSettings *settings, size_t index, Error *error)
{
    CudaDevice *device = NEW(CudaDevice);
    Buffer identity = {0};
    if (identify_compilers(settings, &identity, error) && cuda_driver_load(error) &&
        cuda_check(cuda.device_get(&device->handle, (int)index), "find the GPU", error) &&
        cuda_check(cuda.context_retain(&device->context, device->handle), "create a context",
                   error)) {
        snprintf(device->architecture_option, sizeof device->architecture_option, "-arch=sm_%d",
                 capability_of(device->handle));
        buffer_append_text(&identity, device->architecture_option);
        device->target =
            (MslTarget){settings, "cuda.hpp", digest_of(text_of_buffer(&identity)), compile};
    } else {
        free(device);
        device = NULL;
    }
    buffer_free(&identity);
    return device;
}

bool cuda_check_aside(CudaResult result, const char *action, Error *error)
{
    if (cuda_is_fault(result)) {
        sleep(2);
    }
    return cuda_check(result, action, error);
}

static void pipeline_destroy(void *pipeline)
{
    CudaPipeline *own = pipeline;
    cuda_use(own->device);
    if (own->module) {
        cuda_forbid_recording();
        cuda.module_unload(own->module);
        cuda_allow_recording();
    }
    free(own);
}

static void *find_chain_entry(void *module)
{
    void *function = NULL;
    int most_threads = 0;
    bool is_there =
        cuda.module_function(&function, module, "metald_chain_entry") == CUDA_OK &&
        cuda.function_attribute(&most_threads, CUDA_FUNCTION_MAX_THREADS, function) == CUDA_OK;
    return is_there && most_threads == CHAIN_THREADS ? function : NULL;
}

static bool load(CudaPipeline *pipeline, const Buffer *binary, Signature *signature, Error *error)
{
    int most_threads = 0;
    int shared_bytes = 0;
    cuda_use(pipeline->device);
    cuda_forbid_recording();
    CudaResult result = cuda.module_load(&pipeline->module, binary->data);
    result = result ? result
                    : cuda.module_function(&pipeline->function, pipeline->module, "metald_entry");
    result = result ? result
                    : cuda.function_attribute(&most_threads, CUDA_FUNCTION_MAX_THREADS,
                                              pipeline->function);
    result = result ? result
                    : cuda.function_attribute(&shared_bytes, CUDA_FUNCTION_SHARED_BYTES,
                                              pipeline->function);
    signature->max_group_size =
        (uint32_t)smaller(signature->max_group_size, (uint64_t)most_threads);
    signature->static_threadgroup_bytes =
        (uint32_t)round_up((uint64_t)shared_bytes, THREADGROUP_ALIGNMENT);
    pipeline->layout = launch_layout_of(signature);
    pipeline->is_flat = signature->position_rank <= 1;
    if (result || cuda.module_function(&pipeline->plain_function, pipeline->module,
                                       "metald_plain_entry") != CUDA_OK) {
        pipeline->plain_function = NULL;
    }
    pipeline->chain_function = result ? NULL : find_chain_entry(pipeline->module);
    cuda_allow_recording();
    return cuda_check_aside(result, "load the compiled kernel", error);
}

static void *pipeline_create(void *library, const PipelineRequest *request, PipelineReport *report,
                             Error *error)
{
    CudaPipeline *pipeline = NEW(CudaPipeline);
    pipeline->device = (CudaDevice *)msl_library_target(library);
    MslBinary binary;
    if (!msl_build(library, request, &binary, report, error) ||
        !load(pipeline, &binary.contents, &report->signature, error)) {
        pipeline_destroy(pipeline);
        pipeline = NULL;
    }
    buffer_free(&binary.contents);
    return pipeline;
}

const Backend cuda_backend = {
    .name = "cuda",
    .list_devices = list_devices,
    .device_open = device_open,
    .library_open = msl_library_open,
    .library_kernels = msl_library_kernels,
    .library_close = msl_library_close,
    .pipeline_create = pipeline_create,
    .pipeline_destroy = pipeline_destroy,
    .memory_import = cuda_memory_import,
    .memory_create = cuda_memory_create,
    .memory_release = cuda_memory_release,
    .memory_copy = cuda_memory_copy,
    .lane_open = cuda_lane_open,
    .lane_submit = cuda_lane_submit,
    .lane_poll = cuda_lane_poll,
    .lane_wait = cuda_lane_wait,
    .helper_main = nvrtc_helper_main,
};
