/* Threads, and the machine that they run on. */
#pragma once

#include "proto/cores.h"

#include <pthread.h>

/* Starts a detached thread, with a stack as large as a main thread's. */
bool thread_start(void *(*body)(void *context), void *context);

uint64_t physical_memory(void);
