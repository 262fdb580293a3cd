/*
 * The threads that run a grid. The calling thread works too, and the others sleep until there is
 * something to share. One thread uses a team, which lasts as long as the process.
 */
#pragma once

#include "daemon/msl/runtime/abi.h"
#include "proto/error.h"

#define CPU_THREADGROUP_MEMORY (48 * KIB)

typedef struct Team Team;

typedef struct Task {
    /* The form of a kernel's entry point. */
    void (*run_part)(const void *context, unsigned part, unsigned parts, const CpuScratch *scratch);
    const void *context;
    unsigned parts;
    unsigned fibers; /* the stacks that each thread needs */
} Task;

Team *team_start(unsigned size);
unsigned team_size(const Team *team);

/* The calling thread's scratch memory, for running a kernel without the team's help. */
const CpuScratch *team_scratch(Team *team, unsigned fibers, Error *error);

/* Returns when every part has run. A task of one part wakes nobody. */
bool team_run(Team *team, const Task *task, Error *error);

/* What the last task's parts took together, without the time to wake anybody. */
uint64_t team_work_ns(const Team *team);
