/* The part of OpenCL that the baselines use, declared here so that building needs no SDK. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    OPENCL_PLATFORM_VERSION = 0x0901,
    OPENCL_DEVICE_TYPE_CPU = 2,
    OPENCL_DEVICE_COMPUTE_UNITS = 0x1002,
    OPENCL_QUEUE_PROFILING = 2,
    OPENCL_MEMORY_COPIES_HOST = 32,
    OPENCL_PROFILING_START = 0x1282,
    OPENCL_PROFILING_END = 0x1283
};

/* The result's type, our name, OpenCL's, and the parameters. A status of 0 is success. */
#define OPENCL_FUNCTIONS(X)                                                                        \
    X(int, platforms, clGetPlatformIDs, unsigned room, void **platforms, unsigned *count)          \
    X(int, platform_fact, clGetPlatformInfo, void *platform, unsigned fact, size_t room,           \
      void *value, size_t *size)                                                                   \
    X(int, devices, clGetDeviceIDs, void *platform, uint64_t type, unsigned room, void **devices,  \
      unsigned *count)                                                                             \
    X(int, device_fact, clGetDeviceInfo, void *device, unsigned fact, size_t room, void *value,    \
      size_t *size)                                                                                \
    X(void *, context_create, clCreateContext, const intptr_t *properties, unsigned count,         \
      void *const *devices, void (*notify)(void), void *notified, int *status)                     \
    X(void *, queue_create, clCreateCommandQueue, void *context, void *device,                     \
      uint64_t properties, int *status)                                                            \
    X(void *, program_create, clCreateProgramWithSource, void *context, unsigned count,            \
      const char **sources, const size_t *sizes, int *status)                                      \
    X(int, program_build, clBuildProgram, void *program, unsigned count, void *const *devices,     \
      const char *options, void (*notify)(void), void *notified)                                   \
    X(void *, kernel_create, clCreateKernel, void *program, const char *name, int *status)         \
    X(int, kernel_bind, clSetKernelArg, void *kernel, unsigned index, size_t size,                 \
      const void *value)                                                                           \
    X(int, kernel_release, clReleaseKernel, void *kernel)                                          \
    X(void *, buffer_create, clCreateBuffer, void *context, uint64_t flags, size_t size,           \
      void *host, int *status)                                                                     \
    X(int, buffer_read, clEnqueueReadBuffer, void *queue, void *buffer, unsigned blocks,           \
      size_t offset, size_t size, void *host, unsigned wait_count, void *const *waits,             \
      void **event)                                                                                \
    X(int, buffer_release, clReleaseMemObject, void *buffer)                                       \
    X(int, launch, clEnqueueNDRangeKernel, void *queue, void *kernel, unsigned axes,               \
      const size_t *origin, const size_t *threads, const size_t *group_size, unsigned wait_count,  \
      void *const *waits, void **event)                                                            \
    X(int, finish, clFinish, void *queue)                                                          \
    X(int, event_time, clGetEventProfilingInfo, void *event, unsigned moment, size_t room,         \
      void *value, size_t *size)                                                                   \
    X(int, event_release, clReleaseEvent, void *event)

typedef struct OpenCl {
#define OPENCL_MEMBER(Result, name, symbol, ...) Result (*(name))(__VA_ARGS__);
    OPENCL_FUNCTIONS(OPENCL_MEMBER)
#undef OPENCL_MEMBER
} OpenCl;
