/* uniform and normal. */
#include "daemon/builtins/options.h"
#include "daemon/builtins/pieces.h"
#include "daemon/builtins/promotion.h"

#include <math.h>
#include <stdio.h>

enum {
    SHAPE,
    SEED,
    LOW_OR_MEAN,
    HIGH_OR_DEVIATION,
    OUT
};

#define BLOCK_SIZE 4

/* With one block for each thread, a GPU cannot start threads as fast as it could write. */
#define GPU_TURNS 8

/* The Distribution of kernels/random.metal. */
typedef struct Distribution {
    uint64_t count;
    float offset;
    float scale;
    float least;
    float most;
} Distribution;

static bool read_distribution(const Planner *planner, Distribution *distribution, Error *error)
{
    Number numbers[] = {{CLASS_FLOAT, .real = 0}, {CLASS_FLOAT, .real = 1}};
    if (!option_number(planner, LOW_OR_MEAN, &numbers[0], error) ||
        !option_number(planner, HIGH_OR_DEVIATION, &numbers[1], error)) {
        return false;
    }
    float first = (float)number_as_real(numbers[0]).real;
    float second = (float)number_as_real(numbers[1]).real;
    bool is_normal = planner->builtin == &builtin_normal;
    distribution->offset = distribution->least = first;
    distribution->scale = is_normal ? second : second - first;
    distribution->most = nextafterf(second, first);
    if (!isfinite(first) || !isfinite(distribution->scale)) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "the numbers would be too large for float32");
    }
    return distribution->scale >= 0 ||
           FAIL(error, ERROR_BAD_ARGUMENT,
                is_normal ? "'scale' is negative" : "'high' is below 'low'");
}

static bool place_seed(Planner *planner, Operand *seed, Error *error)
{
    const Value *value = planner->arguments[SEED];
    if (!value) {
        return FAIL(error, ERROR_BAD_ARGUMENT,
                    "no value was given for 'seed'; the same seed gives the same numbers");
    }
    if (!planner_operand(planner, SEED, seed, error)) {
        return false;
    }
    DtypeClass class = dtype_class(seed->dtype);
    if (shape_count(&seed->shape) != 1 || (class != CLASS_SIGNED && class != CLASS_UNSIGNED)) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "'seed' takes one whole number");
    }
    if (value->array || value->store) {
        return planner_input(planner, seed, true, error);
    }
    seed->dtype = DTYPE_UINT64;
    return planner_input_by_value(planner, seed, error);
}

static bool plan_random(Planner *planner, Error *error)
{
    const Value *given = planner->arguments[OUT];
    Operand out = {OUT, DTYPE_FLOAT32, given ? given->shape : (Shape){0}};
    Operand seed;
    Distribution distribution = {0};
    if (!planner->arguments[SHAPE] && (!given || given->kind == VALUE_UNSIZED)) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "no value was given for 'shape'");
    }
    if (!option_shape(planner, SHAPE, &out.shape, error) || !planner_check_size(&out, error) ||
        !read_distribution(planner, &distribution, error) || !place_seed(planner, &seed, error) ||
        !planner_output(planner, &out, true, error)) {
        return false;
    }
    distribution.count = shape_count(&out.shape);
    unsigned turns = planner->device->is_gpu ? GPU_TURNS : 1;
    char defines[128];
    snprintf(
        defines, sizeof defines,
        "#define SEED_TYPE %s\n#define IS_NORMAL %d\n#define IS_ALIGNED %d\n#define TURNS %u\n",
        dtype_metal_name(seed.dtype), planner->builtin == &builtin_normal,
        out.binding.offset % (BLOCK_SIZE * sizeof(float)) == 0, turns);
    pieces_dispatch_threads(
        planner,
        (Dispatch){"draw_numbers", defines,
                   divide_up(divide_up(distribution.count, BLOCK_SIZE), turns),
                   .bindings = {out.binding, seed.binding,
                                planner_value(planner, &distribution, sizeof distribution)},
                   3});
    return true;
}

const Builtin builtin_uniform = {
    .name = "uniform",
    .file = "random.metal",
    .signature = "uniform(shape, seed, [low], [high], [out])",
    .summary = "random floats from 0 up to 1 unless told; the same on every device",
    .parameters = {"shape", "seed", "low", "high", "out"},
    .plan = plan_random,
};

const Builtin builtin_normal = {
    .name = "normal",
    .file = "random.metal",
    .signature = "normal(shape, seed, [loc], [scale], [out])",
    .summary = "random floats of a normal distribution, the standard one unless told",
    .parameters = {"shape", "seed", "loc", "scale", "out"},
    .plan = plan_random,
};
