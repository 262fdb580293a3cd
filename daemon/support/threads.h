/* Threads, and the machine that they run on. */
#pragma once

#include "proto/cores.h"

#include <pthread.h>

/* Starts a detached thread, with a stack as large as a main thread's. */
bool thread_start(void *(*body)(void *context), void *context);

uint64_t physical_memory(void);

/* For the body of a loop that polls memory. */
static inline void relax_processor(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}
