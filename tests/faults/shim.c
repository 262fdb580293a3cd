/*
 * Preloaded, this brings faults into the daemon and its workers. They all map the file that
 * FAULT_PLAN names, so a test can change the plan while they run. conftest.py has the same struct.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define NEXT(name) (__extension__(__typeof__(&(name))) dlsym(RTLD_NEXT, #name))

#define WORKER_CONTROL_DESCRIPTOR 4

/* Smaller blocks are the daemon's own records, without which it ends on purpose. */
#define LARGE_BLOCK (1 << 20)

typedef struct Plan {
    char call[32];
    _Atomic int64_t countdown; /* the call that brings it to 0 fails */
    int64_t is_persistent;     /* and so do all after it */
    _Atomic int64_t failures;
    int64_t skipped_seconds; /* added to the front's monotonic clock */
    int64_t worker_hangs;    /* before its main function */
    int64_t forged_size;
    char forged[1024]; /* what a new worker sends first */
} Plan;

static Plan *plan;
static bool is_worker;

__attribute__((constructor)) static void open_plan(int count, char **arguments)
{
    const char *path = getenv("FAULT_PLAN");
    if (!path || strcmp(program_invocation_short_name, "metald") != 0) {
        return;
    }
    int file = open(path, O_RDWR | O_CLOEXEC);
    plan = NEXT(mmap)(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (plan == MAP_FAILED) {
        abort();
    }
    close(file);
    is_worker = count > 1 && strcmp(arguments[1], "--worker") == 0;
    if (is_worker && plan->forged_size > 0) {
        plan->failures +=
            write(WORKER_CONTROL_DESCRIPTOR, plan->forged, (size_t)plan->forged_size) > 0;
    }
    if (is_worker && plan->worker_hangs) {
        plan->failures++;
        pause();
    }
}

static bool fails(const char *call, int cause)
{
    if (!plan || strcmp(plan->call, call) != 0) {
        return false;
    }
    int64_t left = --plan->countdown;
    if (left > 0 || (left < 0 && !plan->is_persistent)) {
        return false;
    }
    plan->failures++;
    errno = cause;
    return true;
}

/* The parameters' names are the system header's business. */
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

int clock_gettime(clockid_t clock, struct timespec *time)
{
    int result = NEXT(clock_gettime)(clock, time);
    if (plan && !is_worker && (clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_COARSE)) {
        time->tv_sec += plan->skipped_seconds;
    }
    return result;
}

int memfd_create(const char *name, unsigned flags)
{
    return fails(__func__, EMFILE) ? -1 : NEXT(memfd_create)(name, flags);
}

void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset)
{
    return fails(__func__, ENOMEM) ? MAP_FAILED
                                   : NEXT(mmap)(address, size, protection, flags, file, offset);
}

/* By their own names, since dlsym itself calls realloc, and leaks if it is entered again. */
void *__libc_realloc(void *block, size_t size);
void *__interceptor_realloc(void *block, size_t size) __attribute__((weak));

void *realloc(void *block, size_t size)
{
    if (size >= LARGE_BLOCK && fails(__func__, ENOMEM)) {
        return NULL;
    }
    return (__interceptor_realloc ? __interceptor_realloc : __libc_realloc)(block, size);
}

int ftruncate(int file, off_t size)
{
    return fails(__func__, ENOSPC) ? -1 : NEXT(ftruncate)(file, size);
}

int socketpair(int domain, int type, int protocol, int ends[2])
{
    return fails(__func__, EMFILE) ? -1 : NEXT(socketpair)(domain, type, protocol, ends);
}

ssize_t sendmsg(int socket, const struct msghdr *message, int flags)
{
    bool has_descriptor = message->msg_controllen > 0;
    return has_descriptor && fails(__func__, ETOOMANYREFS) ? -1
                                                           : NEXT(sendmsg)(socket, message, flags);
}

pid_t fork(void)
{
    return fails(__func__, EAGAIN) ? -1 : NEXT(fork)();
}

int mkostemp(char *pattern, int flags)
{
    return fails(__func__, ENOSPC) ? -1 : NEXT(mkostemp)(pattern, flags);
}

int fsync(int file)
{
    return fails(__func__, EIO) ? -1 : NEXT(fsync)(file);
}

int rename(const char *from, const char *to)
{
    return fails(__func__, EIO) ? -1 : NEXT(rename)(from, to);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
