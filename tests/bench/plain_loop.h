/* Baselines for one core, which are compiled with -O3. */
#pragma once

#include <stddef.h>
#include <stdint.h>

void add_in_plain_loop(const float *a, const float *b, float *result, size_t count);
int64_t sum_in_plain_loop(const int32_t *values, size_t count);
