#include "tests/bench/workloads.h"

#include "daemon/support/embedded.h"

#include <stdio.h>
#include <stdlib.h>

#define TILE 16
#define GROUP 256
#define VALUES_PER_THREAD 16
#define GPU_TARGET 0.95

static Workload stream(uint32_t size)
{
    return (Workload){"stream", size, 2, size, size, {size, 1}, {GROUP, 1}, stream_is_right};
}

static Workload stencil(uint32_t size)
{
    size_t area = (size_t)size * size;
    return (Workload){"stencil", size, 1, area, area, {size, size}, {64, 4}, stencil_is_right};
}

static Workload n_body(uint32_t size)
{
    size_t length = (size_t)size * 4;
    return (Workload){"n_body", size, 1, length, length, {size, 1}, {GROUP, 1}, n_body_is_right};
}

static Workload matmul(uint32_t size)
{
    size_t area = (size_t)size * size;
    return (Workload){"matmul", size, 2, area, area, {size, size}, {TILE, TILE}, matmul_is_right};
}

static Workload reduction(uint32_t size)
{
    uint32_t groups = size / GROUP;
    return (Workload){"reduction", size,      1,          size,
                      groups,      {size, 1}, {GROUP, 1}, reduction_is_right};
}

static Workload histogram(uint32_t size)
{
    uint32_t threads = size / VALUES_PER_THREAD;
    return (Workload){"histogram", size,         1,          size,
                      GROUP,       {threads, 1}, {GROUP, 1}, histogram_is_right};
}

static const struct {
    const char *title;
    Workload (*make)(uint32_t size);
    uint32_t gpu_size;
    uint32_t cpu_size;
    double cpu_target;
} rows[] = {
    {"Stream triad, floats", stream, 1U << 27, 1U << 22, 1},
    {"Five-point stencil, side", stencil, 16384, 2048, 1},
    {"N-body, bodies", n_body, 65536, 2048, 1},
    {"Tiled matmul, side", matmul, 2048, 256, 1},
    {"SIMD reduction, floats", reduction, 1U << 28, 1U << 20, 0.25},
    {"Atomic histogram, floats", histogram, 1U << 28, 1U << 20, 0.25},
};

const char *workload_source(const char *file)
{
    const EmbeddedFile *found = embedded_files;
    while (found->name && strcmp(found->name, file) != 0) {
        found++;
    }
    require(found->name != NULL, file);
    return found->contents.data;
}

static metald_array *new_resident(metald_client *client, size_t length, const float *values)
{
    metald_array *array = metald_array_resident(client, METALD_FLOAT32, METALD_SHAPE(length));
    if (values) {
        void *memory = metald_array_map(array, true);
        require(memory != NULL, "mapping");
        memcpy(memory, values, length * sizeof *values);
        require(metald_array_unmap(array) == METALD_OK, "unmapping");
    }
    return array;
}

/* The last of `arrays` is the output. */
static metald_job *new_job(metald_library *library, const Workload *workload,
                           metald_array *const *arrays)
{
    metald_job *job = metald_kernel(library, workload->kernel);
    for (size_t index = 0; index <= workload->input_count; index++) {
        metald_bind_array_raw(job, NULL, arrays[index]);
    }
    metald_bind_int(job, "size", workload->size);
    metald_set_threads(job, workload->threads[0], workload->threads[1], 1);
    metald_set_group_size(job, workload->group_size[0], workload->group_size[1], 1);
    return job;
}

/* On the first run, since a histogram goes on adding to its output. */
static void check_both(const Workload *workload, metald_job *job, metald_array *output,
                       const Rival *rival)
{
    require(metald_run(job) == METALD_OK, workload->kernel);
    const void *ours = metald_array_map(output, false);
    require(ours && workload->is_right(workload, ours), "checking metald's result");
    require(metald_array_unmap(output) == METALD_OK, "unmapping");
    void *theirs = calloc(workload->output_length, sizeof(float));
    require(theirs != NULL, "getting memory");
    rival->run(rival->context);
    rival->read_output(rival->context, theirs);
    require(workload->is_right(workload, theirs), "checking the baseline's result");
    free(theirs);
}

static void compare_workload(const char *device, const Rival *rival, const Workload *workload,
                             const char *title, double target)
{
    metald_client *client = connect_to(device);
    metald_array *arrays[MOST_INPUTS + 1];
    for (size_t index = 0; index < workload->input_count; index++) {
        arrays[index] = new_resident(client, workload->input_length, workload->inputs[index]);
    }
    arrays[workload->input_count] = new_resident(client, workload->output_length, NULL);
    metald_library *library = metald_load_source(client, workload_source("workloads.metal"), NULL);
    metald_job *job = new_job(library, workload, arrays);
    rival->load(rival->context, workload);
    check_both(workload, job, arrays[workload->input_count], rival);
    compare(title, rival->title, (Contender){time_on_device, job},
            (Contender){rival->run, rival->context}, 1, target);
    rival->unload(rival->context);
    metald_disconnect(client);
}

void compare_workloads(const char *device, const Rival *rival)
{
    bool is_cpu = strcmp(device, "cpu") == 0;
    for (size_t row = 0; row < COUNT_OF(rows); row++) {
        Workload workload = rows[row].make(is_cpu ? rows[row].cpu_size : rows[row].gpu_size);
        for (size_t index = 0; index < workload.input_count; index++) {
            workload.inputs[index] = malloc(workload.input_length * sizeof(float));
            fill_floats(workload.inputs[index], workload.input_length, index);
        }
        char title[128];
        snprintf(title, sizeof title, "%s: %u, device time", rows[row].title, workload.size);
        compare_workload(device, rival, &workload, title,
                         is_cpu ? rows[row].cpu_target : GPU_TARGET);
        for (size_t index = 0; index < workload.input_count; index++) {
            free(workload.inputs[index]);
        }
    }
}
