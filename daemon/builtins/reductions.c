/* sum, mean, min, max and argmax. */
#include "daemon/builtins/reducer.h"

enum {
    INPUT,
    AXIS,
    OUT
};

static Dtype result_dtype(Fold fold, Dtype element)
{
    switch (fold) {
    case FOLD_SUM:
        return dtype_of_sum(element);
    case FOLD_MEAN:
        return dtype_class(element) == CLASS_FLOAT ? element : DTYPE_FLOAT32;
    case FOLD_ARGMAX:
        return DTYPE_INT64;
    default:
        return element;
    }
}

static Shape shape_without(const Shape *shape, size_t axis)
{
    Shape result = {0};
    for (size_t other = 0; axis != EVERY_AXIS && other < shape->rank; other++) {
        if (other != axis) {
            result.extents[result.rank++] = shape->extents[other];
        }
    }
    return result;
}

static bool total_may_wrap(Dtype element, uint64_t count)
{
    size_t bits = 8 * dtype_size(element);
    return dtype_class(element) != CLASS_FLOAT && (bits == 64 || count >> (64 - bits) > 0);
}

static bool check_length(const Planner *planner, Fold fold, const Operand *input, size_t axis,
                         Error *error)
{
    if (pass_along(&input->shape, axis).length > 0 || fold == FOLD_SUM || fold == FOLD_MEAN) {
        return true;
    }
    return FAIL(error, ERROR_BAD_ARGUMENT, "an empty %s has no %s, and 'a' has the shape %s",
                axis == EVERY_AXIS ? "array" : "axis", planner->builtin->name,
                shape_text(&input->shape).text);
}

static bool plan_reduction(Planner *planner, Fold fold, Error *error)
{
    Operand input;
    size_t axis = EVERY_AXIS;
    if (!planner_operand(planner, INPUT, &input, error) ||
        !axis_read(planner, AXIS, &input.shape, &axis, error) ||
        !check_length(planner, fold, &input, axis, error)) {
        return false;
    }
    Operand out = {.parameter = OUT,
                   .dtype = result_dtype(fold, input.dtype),
                   .shape = shape_without(&input.shape, axis)};
    Pass pass = pass_along(&input.shape, axis);
    if (!planner_input(planner, &input, pass_reads_in_order(&pass), error) ||
        !planner_output(planner, &out, true, error)) {
        return false;
    }
    if (fold == FOLD_MEAN && total_may_wrap(input.dtype, pass.length)) {
        fold = FOLD_WIDE_MEAN;
    }
    return reduce_wholly(planner, (Reduction){fold, input.dtype, out.dtype, input.binding, pass},
                         out.binding, error);
}

static bool plan_sum(Planner *planner, Error *error)
{
    return plan_reduction(planner, FOLD_SUM, error);
}

static bool plan_mean(Planner *planner, Error *error)
{
    return plan_reduction(planner, FOLD_MEAN, error);
}

static bool plan_min(Planner *planner, Error *error)
{
    return plan_reduction(planner, FOLD_MIN, error);
}

static bool plan_max(Planner *planner, Error *error)
{
    return plan_reduction(planner, FOLD_MAX, error);
}

static bool plan_argmax(Planner *planner, Error *error)
{
    return plan_reduction(planner, FOLD_ARGMAX, error);
}

#define REDUCTION(word, what)                                                                      \
    {                                                                                              \
        .name = #word,                                                                             \
        .file = "reduce.metal",                                                                    \
        .signature = #word "(a, [axis], [out])",                                                   \
        .summary = (what),                                                                         \
        .parameters = {"a", "axis", "out"},                                                        \
        .required = 1,                                                                             \
        .plan = plan_##word,                                                                       \
    }

const Builtin builtin_sum =
    REDUCTION(sum, "the total of all elements, or along one axis; integers sum to 64 bits");
const Builtin builtin_mean =
    REDUCTION(mean, "the mean of all elements, or along one axis; float32 for integers");
const Builtin builtin_min = REDUCTION(min, "the least of all elements, or along one axis");
const Builtin builtin_max = REDUCTION(max, "the greatest of all elements, or along one axis");
const Builtin builtin_argmax = REDUCTION(
    argmax, "the index of the first greatest element, in the flat array or along one axis");
