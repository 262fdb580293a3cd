#include "tests/bench/plain_loop.h"

void add_in_plain_loop(const float *a, const float *b, float *result, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        result[index] = a[index] + b[index];
    }
}

int64_t sum_in_plain_loop(const int32_t *values, size_t count)
{
    int64_t total = 0;
    for (size_t index = 0; index < count; index++) {
        total += values[index];
    }
    return total;
}
