#include "tests/soak/tasks.h"

#include <stdlib.h>
#include <string.h>

/* Enough for the daemon to pack it on another thread. */
#define LARGE_COUNT 400000
#define LARGE_ONE_IN 2000

/* Knuth's linear congruential generator. */
uint32_t random_below(Soaker *soaker, uint32_t bound)
{
    soaker->random_state = soaker->random_state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(soaker->random_state >> 32) % bound;
}

static uint32_t mixed(uint32_t value, uint32_t key)
{
    return value * 3 + key;
}

static bool output_is_mix_of(const Task *task, const uint32_t *input)
{
    bool is_same = true;
    for (size_t index = 0; index < task->count; index++) {
        is_same &= task->output[index] == mixed(input[index], task->key);
    }
    return is_same;
}

static void make_data(Soaker *soaker, Task *task, size_t count)
{
    task->count = count;
    task->input = calloc(count, sizeof(uint32_t));
    task->output = calloc(count, sizeof(uint32_t));
    if (!task->input || !task->output) {
        abort();
    }
    for (size_t index = 0; index < count; index++) {
        task->input[index] = random_below(soaker, UINT32_MAX);
    }
}

static void make_data_of_any_size(Soaker *soaker, Task *task)
{
    bool is_large = random_below(soaker, LARGE_ONE_IN) == 0;
    make_data(soaker, task, 1 + random_below(soaker, is_large ? LARGE_COUNT : LENGTH));
}

static metald_job *keyed_kernel(const Soaker *soaker, const Task *task, const char *name)
{
    metald_job *job = metald_kernel(soaker->library, name);
    metald_bind_int(job, "key", task->key);
    return job;
}

static void bind_input(const Task *task, const char *parameter)
{
    metald_bind_input(task->job, parameter, METALD_UINT32, METALD_SHAPE(task->count), task->input);
}

static void bind_output(const Task *task)
{
    metald_bind_output(task->job, "out", METALD_UINT32, METALD_SHAPE(task->count), task->output);
}

static void bind_both_ways(const Task *task, const char *parameter)
{
    memcpy(task->output, task->input, task->count * sizeof(uint32_t));
    metald_bind_inout(task->job, parameter, METALD_UINT32, METALD_SHAPE(task->count), task->output);
}

/* One of the first `homes` arrays, or a slice of it. */
static void bind_part(Soaker *soaker, Task *task, const char *parameter, uint32_t homes)
{
    task->home = (Home)random_below(soaker, homes);
    metald_array *array = soaker->arrays[task->home];
    if (task->home == HOME_SHARED || random_below(soaker, 2) == 0) {
        make_data(soaker, task, LENGTH);
        metald_bind_array(task->job, parameter, array);
        return;
    }
    task->from = random_below(soaker, LENGTH);
    make_data(soaker, task, 1 + random_below(soaker, LENGTH - (uint32_t)task->from));
    metald_bind_slice(task->job, parameter, array, task->from, task->from + task->count);
}

static void set_up_inline(Soaker *soaker, Task *task)
{
    make_data_of_any_size(soaker, task);
    task->job = keyed_kernel(soaker, task, "mix");
    bind_input(task, "in");
    bind_output(task);
}

static void set_up_in_and_out(Soaker *soaker, Task *task)
{
    make_data_of_any_size(soaker, task);
    task->job = keyed_kernel(soaker, task, "advance");
    bind_both_ways(task, "values");
}

static void set_up_detached(Soaker *soaker, Task *task)
{
    uint64_t number = 0;
    set_up_inline(soaker, task);
    metald_detach(task->job, &number);
    metald_job_free(task->job);
    task->job = metald_attach(soaker->client, number);
    bind_output(task);
}

static bool inline_is_right(Soaker *soaker, const Task *task)
{
    (void)soaker;
    return output_is_mix_of(task, task->input);
}

static void set_up_read(Soaker *soaker, Task *task)
{
    task->job = keyed_kernel(soaker, task, "mix");
    bind_part(soaker, task, "in", HOME_COUNT);
    bind_output(task);
}

static bool read_is_right(Soaker *soaker, const Task *task)
{
    return output_is_mix_of(task, soaker->models[task->home] + task->from);
}

/* Some take long, so that a worker is often killed in one. */
static void set_up_in_place(Soaker *soaker, Task *task)
{
    task->rounds = 1 + random_below(soaker, random_below(soaker, 8) == 0 ? 1000 : 2);
    task->job = keyed_kernel(soaker, task, "advance");
    metald_set_repeat(task->job, task->rounds);
    bind_part(soaker, task, "values", HOME_COMMON);
}

/* The jobs that read the array next are the check of these two. */
static bool follow_in_place(Soaker *soaker, const Task *task)
{
    uint32_t *model = soaker->models[task->home] + task->from;
    for (uint32_t round = 0; round < task->rounds; round++) {
        for (size_t index = 0; index < task->count; index++) {
            model[index] = mixed(model[index], task->key);
        }
    }
    return true;
}

static bool follow_store(Soaker *soaker, const Task *task)
{
    for (size_t index = 0; index < LENGTH; index++) {
        soaker->models[HOME_NAMED][index] = mixed(task->input[index], task->key);
    }
    return true;
}

static void set_up_store(Soaker *soaker, Task *task)
{
    make_data(soaker, task, LENGTH);
    task->job = keyed_kernel(soaker, task, "mix");
    bind_input(task, "in");
    metald_store_output(task->job, "out", soaker->name);
}

static void set_up_add(Soaker *soaker, Task *task)
{
    task->job = metald_builtin(soaker->client, "add");
    bind_part(soaker, task, "a", HOME_COUNT);
    bind_input(task, "b");
    bind_output(task);
}

static bool add_is_right(Soaker *soaker, const Task *task)
{
    const uint32_t *model = soaker->models[task->home] + task->from;
    bool is_same = true;
    for (size_t index = 0; index < task->count; index++) {
        is_same &= task->output[index] == model[index] + task->input[index];
    }
    return is_same;
}

static void set_up_sum(Soaker *soaker, Task *task)
{
    task->job = metald_builtin(soaker->client, "sum");
    bind_part(soaker, task, "a", HOME_COUNT);
}

static bool sum_is_right(Soaker *soaker, const Task *task)
{
    uint64_t total = 0;
    for (size_t index = 0; index < task->count; index++) {
        total += soaker->models[task->home][task->from + index];
    }
    const metald_output *out = metald_job_output(task->job, "out");
    return out && out->dtype == METALD_UINT64 && *(const uint64_t *)out->data == total;
}

static void set_up_list(Soaker *soaker, Task *task)
{
    make_data_of_any_size(soaker, task);
    task->rounds = 1 + random_below(soaker, 5);
    task->job = metald_list(soaker->client);
    bind_both_ways(task, "now");
    metald_list_temporary(task->job, "next", METALD_UINT32, METALD_SHAPE(task->count));
    metald_job *step = metald_kernel(soaker->library, "mix");
    metald_bind_listed(step, "in", "now");
    metald_bind_listed(step, "key", METALD_STEP);
    metald_bind_listed(step, "out", "next");
    metald_list_add(task->job, step);
    metald_job_free(step);
    metald_list_swap(task->job, (const char *[]){"now", "next", NULL});
    metald_set_repeat(task->job, task->rounds);
}

static bool list_is_right(Soaker *soaker, const Task *task)
{
    (void)soaker;
    bool is_same = true;
    for (size_t index = 0; index < task->count; index++) {
        uint32_t value = task->input[index];
        for (uint32_t round = 0; round < task->rounds; round++) {
            value = mixed(value, round);
        }
        is_same &= task->output[index] == value;
    }
    return is_same;
}

#define TOTAL_WEIGHT 1000

static const TaskKind kinds[] = {
    {"inline", 148, true, set_up_inline, inline_is_right},
    {"in and out", 100, true, set_up_in_and_out, inline_is_right},
    {"detached", 2, false, set_up_detached, inline_is_right},
    {"read", 200, true, set_up_read, read_is_right},
    {"in place", 250, false, set_up_in_place, follow_in_place},
    {"store", 30, false, set_up_store, follow_store},
    {"add", 100, true, set_up_add, add_is_right},
    {"sum", 70, true, set_up_sum, sum_is_right},
    {"list", 100, true, set_up_list, list_is_right},
};

Task task_create(Soaker *soaker)
{
    Task task = {.kind = kinds, .key = random_below(soaker, UINT32_MAX)};
    for (uint32_t left = random_below(soaker, TOTAL_WEIGHT); left >= task.kind->weight;) {
        left -= task.kind->weight;
        task.kind++;
    }
    task.kind->set_up(soaker, &task);
    if (task.kind->set_up != set_up_detached) {
        metald_set_priority(task.job, (metald_priority)((int)random_below(soaker, 3) - 1));
    }
    return task;
}

void task_free(Task *task)
{
    metald_job_free(task->job);
    free(task->input);
    free(task->output);
}
