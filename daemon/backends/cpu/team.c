#include "daemon/backends/cpu/team.h"

#include "daemon/support/memory.h"
#include "daemon/support/threads.h"
#include "proto/shared_memory.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>

#define GUARD_SIZE SHARED_PAGE_SIZE

/* A member's memory: a guard, threadgroup memory, then the stacks, each of which starts with one.
 */
#define SCRATCH_SIZE                                                                               \
    (GUARD_SIZE + CPU_THREADGROUP_MEMORY + (size_t)CPU_MAX_GROUP_SIZE * CPU_FIBER_STACK_SIZE)

typedef struct Member {
    CpuScratch scratch;
    unsigned usable_stacks;
} Member;

struct Team {
    unsigned size;
    Member leader;
    atomic_uint next_part;
    _Atomic uint64_t work_ns;

    pthread_mutex_t lock;
    pthread_cond_t task_posted;
    pthread_cond_t helpers_left;
    const Task *task; /* NULL once no helper may join */
    uint64_t tasks_posted;
    unsigned helpers_at_work;
};

static bool make_usable(char *start, size_t size)
{
    return mprotect(start, size, PROT_READ | PROT_WRITE) == 0;
}

/* Stacks are opened only as needed, since each costs the process two of its limited mappings. */
static bool equip(Member *member, unsigned fibers)
{
    if (!member->scratch.threadgroup_memory) {
        char *memory =
            mmap(NULL, SCRATCH_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
        if (memory == MAP_FAILED || !make_usable(memory + GUARD_SIZE, CPU_THREADGROUP_MEMORY)) {
            return false;
        }
        member->scratch =
            (CpuScratch){memory + GUARD_SIZE, memory + GUARD_SIZE + CPU_THREADGROUP_MEMORY};
    }
    for (; member->usable_stacks < fibers; member->usable_stacks++) {
        char *stack =
            member->scratch.fiber_stacks + (size_t)member->usable_stacks * CPU_FIBER_STACK_SIZE;
        if (!make_usable(stack + GUARD_SIZE, CPU_FIBER_STACK_SIZE - GUARD_SIZE)) {
            return false;
        }
    }
    return true;
}

static void run_parts(Team *team, const Task *task, const Member *member)
{
    uint64_t start = monotonic_ns();
    for (unsigned part = team->next_part++; part < task->parts; part = team->next_part++) {
        task->run_part(task->context, part, task->parts, &member->scratch);
    }
    team->work_ns += monotonic_ns() - start;
}

static void *help(void *context)
{
    Team *team = context;
    Member member = {0};
    uint64_t tasks_seen = 0;
    pthread_mutex_lock(&team->lock);
    while (true) {
        while (!team->task || tasks_seen == team->tasks_posted) {
            pthread_cond_wait(&team->task_posted, &team->lock);
        }
        const Task *task = team->task;
        tasks_seen = team->tasks_posted;
        team->helpers_at_work++;
        pthread_mutex_unlock(&team->lock);
        /* A helper that cannot get stacks leaves the parts to those that can. */
        if (equip(&member, task->fibers)) {
            run_parts(team, task, &member);
        }
        pthread_mutex_lock(&team->lock);
        if (--team->helpers_at_work == 0) {
            pthread_cond_signal(&team->helpers_left);
        }
    }
    return NULL;
}

Team *team_start(unsigned size)
{
    Team *team = NEW(Team);
    pthread_mutex_init(&team->lock, NULL);
    pthread_cond_init(&team->task_posted, NULL);
    pthread_cond_init(&team->helpers_left, NULL);
    team->size = 1;
    while (team->size < size && thread_start(help, team)) {
        team->size++;
    }
    return team;
}

unsigned team_size(const Team *team)
{
    return team->size;
}

static void post(Team *team, const Task *task)
{
    pthread_mutex_lock(&team->lock);
    team->task = task;
    team->tasks_posted++;
    pthread_mutex_unlock(&team->lock);
    if (task->parts >= team->size) {
        pthread_cond_broadcast(&team->task_posted);
        return;
    }
    for (unsigned woken = 1; woken < task->parts; woken++) {
        pthread_cond_signal(&team->task_posted);
    }
}

static void withdraw(Team *team)
{
    pthread_mutex_lock(&team->lock);
    team->task = NULL;
    while (team->helpers_at_work > 0) {
        pthread_cond_wait(&team->helpers_left, &team->lock);
    }
    pthread_mutex_unlock(&team->lock);
}

const CpuScratch *team_scratch(Team *team, unsigned fibers, Error *error)
{
    if (!equip(&team->leader, fibers)) {
        error_set(error, ERROR_OUT_OF_MEMORY, "cannot make stacks for a group of %u threads: %s",
                  fibers, strerror(errno));
        return NULL;
    }
    return &team->leader.scratch;
}

bool team_run(Team *team, const Task *task, Error *error)
{
    if (!team_scratch(team, task->fibers, error)) {
        return false;
    }
    team->next_part = 0;
    team->work_ns = 0;
    if (task->parts > 1) {
        post(team, task);
    }
    run_parts(team, task, &team->leader);
    if (task->parts > 1) {
        withdraw(team);
    }
    return true;
}

uint64_t team_work_ns(const Team *team)
{
    return team->work_ns;
}
