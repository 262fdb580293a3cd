#include "daemon/builtins/planner.h"

#include <stdio.h>

enum {
    LEFT,
    RIGHT,
    OUT
};

#define GROUP_SIZE 256

/* The Axis of kernels/add.metal. */
typedef struct Axis {
    uint64_t extent;
    uint64_t strides[2];
} Axis;

static Dtype promote_floats(Dtype real, Dtype other)
{
    bool is_held_exactly = dtype_class(other) != CLASS_FLOAT && dtype_size(other) == 1;
    return is_held_exactly ? real : DTYPE_FLOAT32;
}

/* NumPy's rule, with float32 where that has float64. */
static bool promote(Dtype left, Dtype right, Dtype *result, Error *error)
{
    /* The dtypes are numbered from narrow to wide, with the floats last. */
    Dtype narrow = left < right ? left : right;
    *result = left < right ? right : left;
    if (narrow == *result || narrow == DTYPE_BOOL) {
        return true;
    }
    if (dtype_class(*result) == CLASS_FLOAT) {
        *result = promote_floats(*result, narrow);
        return true;
    }
    bool needs_more_bits =
        dtype_class(narrow) == CLASS_SIGNED && dtype_class(*result) == CLASS_UNSIGNED;
    return !needs_more_bits || dtype_from_class(CLASS_SIGNED, dtype_size(*result) * 2, result) ||
           FAIL(error, ERROR_BAD_ARGUMENT, "no type holds both %s and %s", dtype_name(left),
                dtype_name(right));
}

static uint64_t extent_from_end(const Shape *shape, size_t back)
{
    return back < shape->rank ? shape->extents[shape->rank - 1 - back] : 1;
}

static bool broadcast(const Shape *left, const Shape *right, Shape *result, Error *error)
{
    result->rank = larger(left->rank, right->rank);
    for (size_t back = 0; back < result->rank; back++) {
        uint64_t first = extent_from_end(left, back);
        uint64_t second = extent_from_end(right, back);
        if (first != second && first != 1 && second != 1) {
            return FAIL(error, ERROR_BAD_ARGUMENT, "the shapes %s and %s do not fit together",
                        shape_text(left).text, shape_text(right).text);
        }
        result->extents[result->rank - 1 - back] = first == 1 ? second : first;
    }
    uint64_t count;
    return shape_bytes(result, 1, &count) ||
           FAIL(error, ERROR_BAD_ARGUMENT, "the result would have the shape %s, which is too large",
                shape_text(result).text);
}

/* From the last axis on. Neighbours that both operands walk through evenly become one. */
static size_t find_axes(const Operand inputs[2], const Shape *shape, Axis axes[MAX_RANK])
{
    size_t count = 0;
    uint64_t strides[2] = {1, 1};
    for (size_t back = 0; back < shape->rank; back++) {
        Axis axis = {extent_from_end(shape, back), {0}};
        bool continues = count > 0;
        for (size_t side = 0; side < 2; side++) {
            uint64_t own = extent_from_end(&inputs[side].shape, back);
            axis.strides[side] = own == 1 ? 0 : strides[side];
            strides[side] *= own;
            continues = continues && axis.strides[side] ==
                                         axes[count - 1].strides[side] * axes[count - 1].extent;
        }
        if (continues) {
            axes[count - 1].extent *= axis.extent;
        } else if (axis.extent != 1) {
            axes[count++] = axis;
        }
    }
    return count;
}

static bool plan_add(Planner *planner, Error *error)
{
    Operand inputs[2];
    Operand out = {.parameter = OUT};
    if (!planner_operand(planner, LEFT, &inputs[LEFT], error) ||
        !planner_operand(planner, RIGHT, &inputs[RIGHT], error) ||
        !promote(inputs[LEFT].dtype, inputs[RIGHT].dtype, &out.dtype, error) ||
        !broadcast(&inputs[LEFT].shape, &inputs[RIGHT].shape, &out.shape, error)) {
        return false;
    }
    uint64_t count = shape_count(&out.shape);
    if (!planner_input(planner, &inputs[LEFT], shape_count(&inputs[LEFT].shape) == count, error) ||
        !planner_input(planner, &inputs[RIGHT], shape_count(&inputs[RIGHT].shape) == count,
                       error) ||
        !planner_output(planner, &out, true, error)) {
        return false;
    }

    Axis axes[MAX_RANK] = {0};
    size_t rank = find_axes(inputs, &out.shape, axes);
    char defines[256];
    snprintf(defines, sizeof defines,
             "#define A_TYPE %s\n"
             "#define B_TYPE %s\n"
             "#define OUT_TYPE %s\n"
             "#define AXIS_COUNT %zu\n"
             "#define A_STEP %d\n"
             "#define B_STEP %d\n",
             dtype_metal_name(inputs[LEFT].dtype), dtype_metal_name(inputs[RIGHT].dtype),
             dtype_metal_name(out.dtype), (size_t)larger(rank, 1),
             rank == 0 || axes[0].strides[LEFT], rank == 0 || axes[0].strides[RIGHT]);
    Dispatch dispatch = {rank > 1 ? "add_broadcast" : "add_flat",
                         defines,
                         count,
                         GROUP_SIZE,
                         {inputs[LEFT].binding, inputs[RIGHT].binding, out.binding},
                         3};
    if (rank > 1 && !planner_table(planner, axes, rank * sizeof axes[0],
                                   &dispatch.bindings[dispatch.binding_count++], error)) {
        return false;
    }
    planner_dispatch(planner, &dispatch);
    return true;
}

const Builtin builtin_add = {
    .name = "add",
    .file = "add.metal",
    .signature = "add(a, b, [out])",
    .summary = "a + b, element by element, with NumPy's broadcasting",
    .parameters = {"a", "b", "out"},
    .required = 2,
    .plan = plan_add,
};
