/* The array is seen as [outer, length, inner], and summed along `length`. A pass cuts that into
 * runs and leaves a total for each, until one is left. The runs depend only on the shape and the
 * device, so results repeat, and they are short, so float errors stay small. */
#include "daemon/builtins/planner.h"

#include <stdio.h>

enum {
    INPUT,
    AXIS,
    OUT
};

#define GROUP_SIZE 256
#define SIMD_WIDTH 32
#define CHUNK_BYTES 16
#define CHUNKS_PER_THREAD 16

/* A row shorter than this is not worth more than one plain thread. */
#define SHORTEST_WIDE_ROW 128

#define CPU_RUN 4096
#define CPU_COLUMN_RUN 16
#define GPU_COLUMN_RUN 128

/* The Pass of kernels/sum.metal. */
typedef struct Pass {
    uint64_t length;
    uint64_t inner;
    uint64_t run;
    uint64_t runs;
} Pass;

typedef struct Summation {
    uint64_t outer;
    Pass pass;
    Dtype dtype; /* of what the pass reads */
    Binding input;
} Summation;

typedef struct Method {
    const char *kernel;
    uint32_t threads_per_run;
    uint64_t width; /* elements in one load */
} Method;

static Method choose_method(const DeviceInfo *device, Summation *sum)
{
    Pass *pass = &sum->pass;
    Method method = {"sum_columns", 1, 1};
    if (pass->inner != 1 || pass->length < SHORTEST_WIDE_ROW) {
        pass->run = device->is_gpu || pass->inner == 1 ? GPU_COLUMN_RUN : CPU_COLUMN_RUN;
    } else if (device->is_gpu) {
        uint64_t width = CHUNK_BYTES / dtype_size(sum->dtype);
        bool is_aligned =
            sum->input.offset % CHUNK_BYTES == 0 && (sum->outer == 1 || pass->length % width == 0);
        method = (Method){"sum_by_groups", SIMD_WIDTH, is_aligned ? width : 1};
        while (method.threads_per_run < GROUP_SIZE &&
               method.threads_per_run * method.width * 8 < pass->length) {
            method.threads_per_run *= 2;
        }
        pass->run = method.threads_per_run * method.width * CHUNKS_PER_THREAD;
    } else {
        method.kernel = "sum_by_threads";
        pass->run = CPU_RUN;
    }
    pass->runs = larger(divide_up(pass->length, pass->run), 1);
    return method;
}

static bool add_passes(Planner *planner, Summation sum, const Operand *out, Error *error)
{
    Dtype total = dtype_class(out->dtype) == CLASS_FLOAT ? DTYPE_FLOAT32 : out->dtype;
    for (bool is_last = false; !is_last;) {
        Method method = choose_method(planner->device, &sum);
        uint64_t results = sum.outer * sum.pass.runs * sum.pass.inner;
        Binding output = out->binding;
        is_last = sum.pass.runs == 1;
        if (!is_last && !planner_temporary(planner, results * dtype_size(total), &output, error)) {
            return false;
        }
        char defines[256];
        snprintf(defines, sizeof defines,
                 "#define IN_TYPE %s\n"
                 "#define TOTAL_TYPE %s\n"
                 "#define OUT_TYPE %s\n"
                 "#define CHUNK_WIDTH %d\n",
                 dtype_metal_name(sum.dtype), dtype_metal_name(total),
                 dtype_metal_name(is_last ? out->dtype : total), (int)method.width);
        uint32_t group_size = method.threads_per_run > 1 ? method.threads_per_run : GROUP_SIZE;
        planner_dispatch(planner, &(Dispatch){method.kernel,
                                              defines,
                                              results * method.threads_per_run,
                                              group_size,
                                              {sum.input, output,
                                               planner_value(planner, &sum.pass, sizeof sum.pass)},
                                              3});
        sum = (Summation){
            sum.outer, {.length = sum.pass.runs, .inner = sum.pass.inner}, total, output};
    }
    return true;
}

static bool read_axis(const Value *value, size_t rank, size_t *axis, Error *error)
{
    Number number = {.class = CLASS_RAW};
    int64_t index;
    if (value->kind == VALUE_DATA && value->shape.rank == 0) {
        number = number_load(value->dtype, value->data);
    } else {
        object_number(value->literal, &number);
    }
    if ((number.class != CLASS_SIGNED && number.class != CLASS_UNSIGNED) ||
        number_store(number, DTYPE_INT64, &index) != CONVERSION_EXACT) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "'axis' takes one whole number");
    }
    if (index < -(int64_t)rank || index >= (int64_t)rank) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "there is no axis %s in an array of %zu axes",
                    number_text(number, DTYPE_INT64).text, rank);
    }
    *axis = (size_t)(index < 0 ? index + (int64_t)rank : index);
    return true;
}

/* Also gives the result's shape. */
static Summation split_at(const Shape *shape, size_t axis, Shape *result)
{
    Summation sum = {.outer = 1, .pass = {.length = shape->extents[axis], .inner = 1}};
    for (size_t other = 0; other < shape->rank; other++) {
        if (other != axis) {
            *(other < axis ? &sum.outer : &sum.pass.inner) *= shape->extents[other];
            result->extents[result->rank++] = shape->extents[other];
        }
    }
    return sum;
}

static bool plan_sum(Planner *planner, Error *error)
{
    Operand input;
    size_t axis = 0;
    const Value *axis_value = planner->arguments[AXIS];
    if (!planner_operand(planner, INPUT, &input, error) ||
        (axis_value && !read_axis(axis_value, input.shape.rank, &axis, error))) {
        return false;
    }
    bool keeps_dtype = dtype_class(input.dtype) == CLASS_FLOAT || input.dtype == DTYPE_UINT64;
    Operand out = {.parameter = OUT, .dtype = keeps_dtype ? input.dtype : DTYPE_INT64};
    Summation sum = split_at(axis_value ? &input.shape : &(Shape){1, {shape_count(&input.shape)}},
                             axis, &out.shape);
    bool reads_in_order =
        sum.pass.inner == 1 ? sum.pass.length >= SHORTEST_WIDE_ROW : sum.pass.inner >= SIMD_WIDTH;
    if (!planner_input(planner, &input, reads_in_order, error) ||
        !planner_output(planner, &out, true, error)) {
        return false;
    }
    sum.dtype = input.dtype;
    sum.input = input.binding;
    return add_passes(planner, sum, &out, error);
}

const Builtin builtin_sum = {
    .name = "sum",
    .file = "sum.metal",
    .signature = "sum(a, [axis], [out])",
    .summary = "the total of all elements, or along one axis; integers sum to int64",
    .parameters = {"a", "axis", "out"},
    .required = 1,
    .plan = plan_sum,
};
