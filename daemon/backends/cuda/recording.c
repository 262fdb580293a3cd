#include "daemon/backends/cuda/recording.h"

#include <pthread.h>

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;

void cuda_forbid_recording(void)
{
    pthread_rwlock_rdlock(&lock);
}

void cuda_allow_recording(void)
{
    pthread_rwlock_unlock(&lock);
}

bool cuda_try_to_begin_recording(void)
{
    return pthread_rwlock_trywrlock(&lock) == 0;
}

void cuda_end_recording(void)
{
    pthread_rwlock_unlock(&lock);
}
