/* The kernels of kernels/workloads.metal, each beside the same algorithm in another language. */
#pragma once

#include "tests/bench/bench.h"

#define MOST_INPUTS 2

/* Its kernel takes the inputs, an output that starts as zeros, and `size`. */
typedef struct Workload {
    const char *kernel;
    uint32_t size;
    size_t input_count;
    size_t input_length; /* in floats */
    size_t output_length;
    uint32_t threads[2];
    uint32_t group_size[2];
    bool (*is_right)(const struct Workload *workload, const void *output);
    float *inputs[MOST_INPUTS];
} Workload;

/* The other language. It holds one workload at a time. */
typedef struct Rival {
    const char *title;
    void (*load)(void *context, const Workload *workload);
    double (*run)(void *context); /* returns the seconds on the device */
    void (*read_output)(void *context, void *output);
    void (*unload)(void *context);
    void *context;
} Rival;

void compare_workloads(const char *device, const Rival *rival);

/* The text of a file in kernels/. */
const char *workload_source(const char *file);

/* Each works the answer out again in plain C; for the slow ones, a spread of its elements. */
bool stream_is_right(const Workload *workload, const void *output);
bool stencil_is_right(const Workload *workload, const void *output);
bool n_body_is_right(const Workload *workload, const void *output);
bool matmul_is_right(const Workload *workload, const void *output);
bool reduction_is_right(const Workload *workload, const void *output);
bool histogram_is_right(const Workload *workload, const void *output);
