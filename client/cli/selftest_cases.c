#include "client/cli/selftest.h"

#include <math.h>
#include <string.h>

enum {
    LENGTH = 1001,
    ROWS = 5,
    COLUMNS = 37,
    GROUP = 96,
    GROUPS = (LENGTH + GROUP - 1) / GROUP
};

const char selftest_source[] =
    "#include <metal_stdlib>\n"
    "using namespace metal;\n"
    "kernel void count(device atomic_uint *visits, uint at [[thread_position_in_grid]]) {\n"
    "    atomic_fetch_add_explicit(&visits[at], 1, memory_order_relaxed);\n"
    "}\n"
    "kernel void place(device const int *in, device int *out,\n"
    "                  uint2 at [[thread_position_in_grid]], uint2 size [[threads_per_grid]]) {\n"
    "    out[at.y * size.x + at.x] = in[at.y * size.x + at.x] + at.y * 100 + at.x;\n"
    "}\n"
    "kernel void total(device const int *in, device int *totals, threadgroup int *parts,\n"
    "                  uint at [[thread_position_in_grid]],\n"
    "                  uint local [[thread_index_in_threadgroup]],\n"
    "                  uint size [[threads_per_threadgroup]],\n"
    "                  uint group [[threadgroup_position_in_grid]]) {\n"
    "    const int sum = simd_sum(in[at]);\n"
    "    parts[local] = simd_is_first() ? sum : 0;\n"
    "    threadgroup_barrier(mem_flags::mem_threadgroup);\n"
    "    for (uint next = 0; local == 0 && next < size; next++) { totals[group] += parts[next]; }\n"
    "}\n"
    "struct Part { uchar tag; float3 position; };\n"
    "struct Whole { half scale; Part parts[2]; };\n"
    "kernel void unpack(constant Whole &whole, device float3 *out) {\n"
    "    *out = whole.parts[1].position.zyx * float(whole.scale) + whole.parts[1].tag;\n"
    "}\n"
    "kernel void wave(device float *x, uint at [[thread_position_in_grid]]) {\n"
    "    x[at] = isnan(x[at]) ? -1 : sin(x[at]) + sqrt(x[at]);\n"
    "}\n";

static bool verdict(bool is_right, const char **complaint)
{
    *complaint = is_right ? NULL : "the result is wrong";
    return is_right;
}

static bool exact_grid(metald_client *client, metald_library *library, const char **complaint)
{
    (void)client;
    uint32_t visits[2 * LENGTH];
    metald_job *job = metald_kernel(library, "count");
    metald_bind_output(job, "visits", METALD_UINT32, METALD_SHAPE(2 * LENGTH), visits);
    metald_set_threads(job, LENGTH, 1, 1);
    if (metald_run(job) != METALD_OK) {
        return false;
    }
    bool is_right = true;
    for (int index = 0; index < 2 * LENGTH; index++) {
        is_right &= visits[index] == (index < LENGTH);
    }
    return verdict(is_right, complaint);
}

static bool shared_plane(metald_client *client, metald_library *library, const char **complaint)
{
    metald_array *arrays[2] = {
        metald_array_shared(client, METALD_INT32, METALD_SHAPE(ROWS, COLUMNS)),
        metald_array_shared(client, METALD_INT32, METALD_SHAPE(ROWS, COLUMNS))};
    int32_t *in = metald_array_data(arrays[0]);
    const int32_t *out = metald_array_data(arrays[1]);
    for (int index = 0; in && index < ROWS * COLUMNS; index++) {
        in[index] = index * 10000;
    }
    metald_job *job = metald_kernel(library, "place");
    metald_bind_array(job, "in", arrays[0]);
    metald_bind_array(job, "out", arrays[1]);
    if (metald_run(job) != METALD_OK) {
        return false;
    }
    bool is_right = true;
    for (int index = 0; index < ROWS * COLUMNS; index++) {
        is_right &= out[index] == index * 10000 + index / COLUMNS * 100 + index % COLUMNS;
    }
    return verdict(is_right, complaint);
}

static bool groups(metald_client *client, metald_library *library, const char **complaint)
{
    (void)client;
    int32_t values[LENGTH];
    int32_t totals[GROUPS];
    int32_t expected[GROUPS] = {0};
    for (int index = 0; index < LENGTH; index++) {
        values[index] = index * index % 1009;
        expected[index / GROUP] += values[index];
    }
    metald_job *job = metald_kernel(library, "total");
    metald_bind_input(job, "in", METALD_INT32, METALD_SHAPE(LENGTH), values);
    metald_bind_output(job, "totals", METALD_INT32, METALD_SHAPE(GROUPS), totals);
    metald_bind_int(job, "parts", GROUP);
    metald_set_threads(job, LENGTH, 1, 1);
    metald_set_group_size(job, GROUP, 1, 1);
    return metald_run(job) == METALD_OK &&
           verdict(memcmp(totals, expected, sizeof totals) == 0, complaint);
}

static bool structs(metald_client *client, metald_library *library, const char **complaint)
{
    (void)client;
    /* {"scale": 2, "parts": [{"tag": 1, "position": [0, 0, 0]}, {"tag": 7, "position": [1, 2, 3]}]}
     */
    static const char whole[] = "\x82\xa5scale\x02\xa5parts\x92"
                                "\x82\xa3tag\x01\xa8position\x93\x00\x00\x00"
                                "\x82\xa3tag\x07\xa8position\x93\x01\x02\x03";
    float out[3];
    metald_job *job = metald_kernel(library, "unpack");
    metald_bind_packed(job, "whole", whole, sizeof whole - 1);
    metald_bind_output(job, "out", METALD_FLOAT32, METALD_SHAPE(3), out);
    return metald_run(job) == METALD_OK &&
           verdict(out[0] == 3 * 2 + 7 && out[1] == 2 * 2 + 7 && out[2] == 1 * 2 + 7, complaint);
}

static bool safe_math(metald_client *client, metald_library *library, const char **complaint)
{
    (void)client;
    float values[LENGTH] = {NAN};
    for (int index = 1; index < LENGTH; index++) {
        values[index] = (float)index / 8;
    }
    metald_job *job = metald_kernel(library, "wave");
    metald_bind_inout(job, "x", METALD_FLOAT32, METALD_SHAPE(LENGTH), values);
    if (metald_run(job) != METALD_OK) {
        return false;
    }
    bool is_right = values[0] == -1;
    for (int index = 1; index < LENGTH; index++) {
        is_right &= fabs(values[index] - (sin(index / 8.0) + sqrt(index / 8.0))) < 1e-5;
    }
    return verdict(is_right, complaint);
}

/* The odd offset is one that a GPU's plain copy cannot do. */
static bool resident_sum(metald_client *client, metald_library *library, const char **complaint)
{
    (void)library;

    enum {
        COUNT = 100003
    };

    static uint8_t values[COUNT];
    uint64_t expected = 0;
    uint64_t total;
    for (int index = 0; index < COUNT; index++) {
        values[index] = (uint8_t)(index * 7);
        expected += 2ULL * values[index];
    }
    metald_array *array = metald_array_resident(client, METALD_UINT8, METALD_SHAPE(2 * COUNT + 1));
    metald_job *job = metald_builtin(client, "sum");
    metald_bind_array(job, "a", array);
    metald_bind_output(job, "out", METALD_UINT64, METALD_SCALAR, &total);
    return metald_array_write(array, 0, values, COUNT) == METALD_OK &&
           metald_array_write(array, COUNT, values, COUNT) == METALD_OK &&
           metald_run(job) == METALD_OK && verdict(total == expected, complaint);
}

static bool jobs_in_flight(metald_client *client, metald_library *library, const char **complaint)
{
    enum {
        JOBS = 200
    };

    metald_array *array = metald_array_shared(client, METALD_UINT32, METALD_SHAPE(LENGTH));
    metald_job *jobs[JOBS];
    bool is_done = true;
    for (int index = 0; index < JOBS; index++) {
        jobs[index] = metald_kernel(library, "count");
        metald_bind_array(jobs[index], "visits", array);
        is_done = is_done && metald_submit(jobs[index]) == METALD_OK;
    }
    for (int index = 0; index < JOBS; index++) {
        is_done = is_done && metald_wait(jobs[index]) == METALD_OK;
    }
    const uint32_t *visits = is_done ? metald_array_data(array) : NULL;
    return visits && verdict(visits[0] == JOBS && visits[LENGTH - 1] == JOBS, complaint);
}

static bool compile_error(metald_client *client, metald_library *library, const char **complaint)
{
    (void)library;
    metald_status status = metald_run(
        metald_kernel(metald_load_source(client, "kernel void k() { absent_name(); }", NULL), "k"));
    *complaint = status == METALD_OK ? "bad source was accepted" : NULL;
    return status == METALD_COMPILE_ERROR && strstr(metald_error_message(), "absent_name");
}

const SelfTest selftests[] = {
    {"an exact grid, with atomics", exact_grid},
    {"a 2-D grid on shared arrays", shared_plane},
    {"threadgroup memory, barriers and SIMD", groups},
    {"the layout of nested structs", structs},
    {"safe math", safe_math},
    {"a built-in on a resident array", resident_sum},
    {"many jobs in flight", jobs_in_flight},
    {"a compile error", compile_error},
    {0},
};
