/*
 * soak_client KERNELS NAME SEED
 *
 * Keeps jobs in flight until its standard input ends, and checks every result. It writes a Record
 * to its standard output for each job, and exits with 1 at the first thing that is wrong.
 */
#include "tests/soak/tasks.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define WINDOW 16
#define CANCEL_ONE_IN 50
#define JOBS_IN_A_STRETCH 200

typedef struct Record {
    uint64_t job; /* 0 if the library does not say */
    uint64_t status;
} Record;

static void require(bool holds, const char *what, const char *problem)
{
    if (!holds) {
        fprintf(stderr, "%s: %s; the latest error is: %s\n", what, problem, metald_error_message());
        exit(1);
    }
}

/* False if the death of a worker got in the way. */
static bool went_through(bool succeeded, const char *what)
{
    require(succeeded || metald_error() == METALD_INTERRUPTED, what, "it failed");
    return succeeded;
}

static bool renew_arrays(Soaker *soaker)
{
    metald_client *client = soaker->client;
    metald_array **arrays = soaker->arrays;
    const metald_shape shape = METALD_SHAPE(LENGTH);
    for (Home home = 0; home < HOME_COMMON; home++) {
        metald_array_free(arrays[home]);
        arrays[home] = NULL;
        for (size_t index = 0; index < LENGTH; index++) {
            soaker->models[home][index] = random_below(soaker, UINT32_MAX);
        }
    }
    arrays[HOME_SHARED] = metald_array_shared(client, METALD_UINT32, shape);
    require(arrays[HOME_SHARED] != NULL, "a shared array", "it was not made");
    memcpy(metald_array_data(arrays[HOME_SHARED]), soaker->models[HOME_SHARED],
           sizeof soaker->models[0]);
    arrays[HOME_RESIDENT] = metald_array_resident(client, METALD_UINT32, shape);
    metald_status written = metald_array_write(
        arrays[HOME_RESIDENT], 0, soaker->models[HOME_RESIDENT], sizeof soaker->models[0]);
    if (!went_through(written == METALD_OK, "a resident array")) {
        return false;
    }
    arrays[HOME_NAMED] =
        metald_array_put(client, soaker->name, METALD_UINT32, shape, soaker->models[HOME_NAMED]);
    return went_through(arrays[HOME_NAMED] != NULL, "a named array");
}

static Task begin_task(Soaker *soaker)
{
    Task task = task_create(soaker);
    require(metald_submit(task.job) == METALD_OK, task.kind->name, "it was not sent");
    if (task.kind->may_be_cancelled && random_below(soaker, CANCEL_ONE_IN) == 0) {
        metald_status status = metald_cancel(task.job);
        require(status == METALD_OK || status == METALD_BAD_ARGUMENT, "cancel", "it failed");
        task.was_cancelled = status == METALD_OK;
    }
    return task;
}

/* False if it was interrupted. What it left half written must then stop every job that reads it,
 * so the models simply leave it out. */
static bool end_task(Soaker *soaker, Task *task)
{
    const char *name = task->kind->name;
    metald_status status = metald_wait(task->job);
    if (task->was_cancelled) {
        require(status == METALD_CANCELLED, name, "it was cancelled, and ended otherwise");
    } else if (went_through(status == METALD_OK, name)) {
        require(task->kind->is_right(soaker, task), name, "WRONG RESULT");
    }
    const metald_result *result = metald_job_result(task->job);
    Record record = {result ? result->job : 0, status};
    require(write(STDOUT_FILENO, &record, sizeof record) == sizeof record, name, "no record");
    task_free(task);
    return status != METALD_INTERRUPTED;
}

/* False if a job was interrupted. */
static bool run_stretch(Soaker *soaker)
{
    Task window[WINDOW];
    bool is_intact = true;
    for (size_t turn = 0; turn < JOBS_IN_A_STRETCH + WINDOW; turn++) {
        if (turn >= WINDOW) {
            is_intact &= end_task(soaker, &window[turn % WINDOW]);
        }
        if (turn < JOBS_IN_A_STRETCH) {
            window[turn % WINDOW] = begin_task(soaker);
        }
    }
    return is_intact;
}

/* False if a read was interrupted. */
static bool compare_arrays(Soaker *soaker)
{
    uint32_t values[LENGTH];
    const void *shared = metald_array_data(soaker->arrays[HOME_SHARED]);
    require(memcmp(shared, soaker->models[HOME_SHARED], sizeof values) == 0, "the shared array",
            "WRONG RESULT");
    for (Home home = HOME_RESIDENT; home < HOME_COUNT; home++) {
        metald_status status = metald_array_read(soaker->arrays[home], 0, values, sizeof values);
        if (!went_through(status == METALD_OK, "a read")) {
            return false;
        }
        require(memcmp(values, soaker->models[home], sizeof values) == 0, "a resident array",
                "WRONG RESULT");
    }
    return true;
}

static bool input_has_ended(void)
{
    return poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) > 0;
}

int main(int count, char **arguments)
{
    static Soaker soaker;
    require(count == 4, "usage", "soak_client KERNELS NAME SEED");
    snprintf(soaker.name, sizeof soaker.name, "%s", arguments[2]);
    soaker.random_state = strtoull(arguments[3], NULL, 10);
    soaker.client =
        metald_connect(&(metald_options){sizeof(metald_options), .flags = METALD_NO_START});
    soaker.library = metald_load_file(soaker.client, arguments[1], NULL);
    soaker.arrays[HOME_COMMON] = metald_array_open(soaker.client, COMMON_NAME);
    require(soaker.library && soaker.arrays[HOME_COMMON], "connecting", "it failed");
    for (uint32_t index = 0; index < LENGTH; index++) {
        soaker.models[HOME_COMMON][index] = index * index;
    }
    bool is_intact = false;
    do {
        is_intact =
            (is_intact || renew_arrays(&soaker)) && run_stretch(&soaker) && compare_arrays(&soaker);
    } while (!input_has_ended());
    metald_disconnect(soaker.client);
    return 0;
}
