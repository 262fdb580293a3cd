/* Alone in its file, which is built with -O3. */
#include "tests/bench/bench.h"

void add_in_plain_loop(const float *a, const float *b, float *result, size_t count)
{
    for (size_t index = 0; index < count; index++) {
        result[index] = a[index] + b[index];
    }
}
