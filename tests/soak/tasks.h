/* The jobs of a soak client. Each kind sets up a job, and later says what it should have given. */
#pragma once

#include "metald.h"

#define LENGTH 96
#define COMMON_NAME "common"

typedef enum Home {
    HOME_SHARED,
    HOME_RESIDENT,
    HOME_NAMED,
    HOME_COMMON, /* the driver's, which every client reads and none writes */
    HOME_COUNT
} Home;

typedef struct Soaker {
    metald_client *client;
    metald_library *library;
    uint64_t random_state;
    char name[32]; /* of its named array */
    metald_array *arrays[HOME_COUNT];
    /* What each array holds after the jobs that have been checked. */
    uint32_t models[HOME_COUNT][LENGTH];
} Soaker;

typedef struct Task Task;

typedef struct TaskKind {
    const char *name;
    unsigned weight;
    bool may_be_cancelled; /* a cancelled job that writes an array may or may not have run */
    void (*set_up)(Soaker *soaker, Task *task);
    /* For a job that succeeded, in the order of submission. */
    bool (*is_right)(Soaker *soaker, const Task *task);
} TaskKind;

struct Task {
    const TaskKind *kind;
    metald_job *job;
    bool was_cancelled;
    Home home;
    size_t from;
    size_t count;
    uint32_t key;
    uint32_t rounds;
    uint32_t *input;
    uint32_t *output;
};

uint32_t random_below(Soaker *soaker, uint32_t bound);

/* Of a random kind, ready to be submitted. */
Task task_create(Soaker *soaker);
void task_free(Task *task);
