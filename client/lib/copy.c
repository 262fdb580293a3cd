#include "client/lib/copy.h"

#include "proto/base/cores.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

#define MOST_THREADS 8
#define BYTES_FOR_A_THREAD (2 * MIB)
#define PIECE_SIZE (256 * KIB)

typedef struct Copy {
    char *target;
    const char *source;
    size_t size;
    atomic_size_t taken;
} Copy;

static void *copy_pieces(void *context)
{
    Copy *copy = context;
    for (size_t start; (start = atomic_fetch_add(&copy->taken, PIECE_SIZE)) < copy->size;) {
        memcpy(copy->target + start, copy->source + start, smaller(PIECE_SIZE, copy->size - start));
    }
    return NULL;
}

/* Returns how many have started. */
static size_t start_helpers(Copy *copy, pthread_t *helpers, size_t wanted)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    /* A program may handle these to fill in its own memory. */
    sigdelset(&all, SIGSEGV);
    sigdelset(&all, SIGBUS);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    size_t count = 0;
    while (count < wanted && pthread_create(&helpers[count], NULL, copy_pieces, copy) == 0) {
        count++;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return count;
}

void copy_in_parallel(void *target, const void *source, size_t size)
{
    Copy copy = {target, source, size};
    pthread_t helpers[MOST_THREADS];
    size_t threads = smaller(divide_up(size, BYTES_FOR_A_THREAD), MOST_THREADS);
    size_t count =
        threads > 1 ? start_helpers(&copy, helpers, smaller(threads, available_cores()) - 1) : 0;
    copy_pieces(&copy);
    for (size_t index = 0; index < count; index++) {
        pthread_join(helpers[index], NULL);
    }
}
