#include "tests/bench/workloads.h"

#include <math.h>

#define SAMPLES 509
#define BINS 256

/* An exact sum, and how far rounding to float may have taken another from it. */
typedef struct Sum {
    double total;
    double magnitude;
} Sum;

static void add(Sum *sum, double term)
{
    sum->total += term;
    sum->magnitude += fabs(term);
}

static bool is_near(float value, Sum sum)
{
    return fabs(value - sum.total) <= 1e-5 * sum.magnitude;
}

/* From the first element to the last. */
static size_t sample(size_t number, size_t count)
{
    return number * (count - 1) / SAMPLES;
}

bool stream_is_right(const Workload *workload, const void *output)
{
    const float *values = output;
    bool is_right = true;
    for (size_t index = 0; is_right && index < workload->size; index++) {
        Sum sum = {0};
        add(&sum, workload->inputs[0][index]);
        add(&sum, 3.0 * workload->inputs[1][index]);
        is_right = is_near(values[index], sum);
    }
    return is_right;
}

static Sum stencil_at(const float *grid, size_t size, size_t x, size_t y)
{
    Sum sum = {0};
    if (x > 0 && y > 0 && x < size - 1 && y < size - 1) {
        size_t index = y * size + x;
        size_t points[] = {index, index - 1, index + 1, index - size, index + size};
        for (size_t point = 0; point < COUNT_OF(points); point++) {
            add(&sum, 0.2 * grid[points[point]]);
        }
    }
    return sum;
}

bool stencil_is_right(const Workload *workload, const void *output)
{
    const float *values = output;
    size_t size = workload->size;
    bool is_right = true;
    for (size_t y = 0; y < size; y++) {
        for (size_t x = 0; is_right && x < size; x++) {
            is_right = is_near(values[y * size + x], stencil_at(workload->inputs[0], size, x, y));
        }
    }
    return is_right;
}

static Sum pull_along(const Workload *workload, const float *own, size_t axis)
{
    Sum sum = {0};
    for (size_t other = 0; other < workload->size; other++) {
        const float *body = workload->inputs[0] + 4 * other;
        double apart[] = {body[0] - own[0], body[1] - own[1], body[2] - own[2]};
        double square = apart[0] * apart[0] + apart[1] * apart[1] + apart[2] * apart[2] + 0.01;
        add(&sum, apart[axis] * body[3] / (square * sqrt(square)));
    }
    return sum;
}

bool n_body_is_right(const Workload *workload, const void *output)
{
    const float *values = output;
    bool is_right = true;
    for (size_t number = 0; is_right && number <= SAMPLES; number++) {
        size_t start = 4 * sample(number, workload->size);
        size_t axis = number % 3;
        is_right =
            is_near(values[start + axis], pull_along(workload, workload->inputs[0] + start, axis));
    }
    return is_right;
}

bool matmul_is_right(const Workload *workload, const void *output)
{
    const float *values = output;
    size_t size = workload->size;
    bool is_right = true;
    for (size_t number = 0; is_right && number <= SAMPLES; number++) {
        size_t index = sample(number, size * size);
        const float *row = workload->inputs[0] + index / size * size;
        const float *column = workload->inputs[1] + index % size;
        Sum sum = {0};
        for (size_t step = 0; step < size; step++) {
            add(&sum, (double)row[step] * column[step * size]);
        }
        is_right = is_near(values[index], sum);
    }
    return is_right;
}

bool reduction_is_right(const Workload *workload, const void *output)
{
    const float *values = output;
    size_t length = workload->group_size[0];
    bool is_right = true;
    for (size_t group = 0; is_right && group < workload->output_length; group++) {
        Sum sum = {0};
        for (size_t index = 0; index < length; index++) {
            add(&sum, workload->inputs[0][group * length + index]);
        }
        is_right = is_near(values[group], sum);
    }
    return is_right;
}

bool histogram_is_right(const Workload *workload, const void *output)
{
    uint32_t counts[BINS] = {0};
    for (size_t index = 0; index < workload->size; index++) {
        counts[(size_t)(fabsf(workload->inputs[0][index]) * (BINS - 1))]++;
    }
    return memcmp(counts, output, sizeof counts) == 0;
}
