#include "daemon/binding/bind.h"

#include "daemon/jobs/device.h"
#include "daemon/support/memory.h"

#include <inttypes.h>

typedef struct Argument {
    const Parameter *parameter;
    const Value *value; /* NULL if it was left out */
    const Store *store; /* or NULL */
    Layout layout;
} Argument;

typedef struct Binder {
    Plan *plan;
    Pipeline *pipeline;
    const Signature *signature;
    Argument *arguments; /* one for each parameter */
    size_t count;
    GridRequest request;
    Grid grid;
    const Argument *model; /* whose shape the arrays have; NULL if there are none, or they differ */
    Value zeros;           /* for the output that was left out */
    Error *error;
} Binder;

static bool is_enabled(const Argument *argument)
{
    return !(argument->parameter->flags & PARAMETER_DISABLED);
}

static bool is_buffer(const Argument *argument)
{
    return argument->parameter->kind == PARAMETER_BUFFER;
}

static bool is_reference(const Argument *argument)
{
    return argument->parameter->flags & PARAMETER_REFERENCE;
}

static bool match_by_name(const Binder *binder, const Value *value)
{
    for (Argument *argument = binder->arguments; argument < binder->arguments + binder->count;
         argument++) {
        const char *name = argument->parameter->name;
        if (!text_is(value->name, name)) {
            continue;
        }
        if (argument->value) {
            return FAIL(binder->error, ERROR_BAD_ARGUMENT, "'%s' is given twice", name);
        }
        argument->value = value;
        return is_enabled(argument) ||
               FAIL(binder->error, ERROR_BAD_ARGUMENT, "a function constant turns '%s' off", name);
    }
    return FAIL(binder->error, ERROR_BAD_ARGUMENT, "there is no parameter '%.*s'",
                TEXT_ARGS(value->name));
}

static bool match_by_position(const Binder *binder, const Value *value)
{
    Argument *lowest = NULL;
    for (Argument *argument = binder->arguments; argument < binder->arguments + binder->count;
         argument++) {
        bool is_free = !argument->value && is_enabled(argument) && is_buffer(argument);
        if (is_free && (!lowest || argument->parameter->index < lowest->parameter->index)) {
            lowest = argument;
        }
    }
    if (!lowest) {
        return FAIL(binder->error, ERROR_BAD_ARGUMENT,
                    "there are more arguments than the kernel has buffers");
    }
    lowest->value = value;
    return true;
}

static bool is_inline_output(const Argument *argument)
{
    return is_enabled(argument) && is_buffer(argument) &&
           (argument->parameter->flags & PARAMETER_WRITABLE) &&
           !(argument->value && argument->value->array);
}

static bool starts_as_zeros(const Argument *argument)
{
    return is_inline_output(argument) && (!argument->value || argument->value->kind == VALUE_ZEROS);
}

/* An output that is not named is the only one, or else the only one that starts as zeros. */
static void find_stores(const Binder *binder)
{
    size_t outputs = 0;
    size_t created = 0;
    for (size_t index = 0; index < binder->count; index++) {
        outputs += is_inline_output(&binder->arguments[index]);
        created += starts_as_zeros(&binder->arguments[index]);
    }
    for (Argument *argument = binder->arguments; argument < binder->arguments + binder->count;
         argument++) {
        const Value *value = argument->value;
        if (value && value->store) {
            argument->store = value->store;
            argument->value = value->kind == VALUE_UNSIZED ? NULL : value;
        } else if (is_inline_output(argument)) {
            bool is_default = outputs == 1 || (created == 1 && starts_as_zeros(argument));
            argument->store = plan_find_store(binder->plan, argument->parameter->name, is_default);
        }
    }
}

static bool match_values(const Binder *binder, const Values *values)
{
    for (size_t index = 0; index < values->count; index++) {
        if (values->items[index].name.size > 0 && !match_by_name(binder, &values->items[index])) {
            return false;
        }
    }
    for (size_t index = 0; index < values->count; index++) {
        if (values->items[index].name.size == 0 &&
            !match_by_position(binder, &values->items[index])) {
            return false;
        }
    }
    find_stores(binder);
    return true;
}

static bool measure(const Binder *binder, Argument *argument)
{
    const Parameter *parameter = argument->parameter;
    const Layout *layout = &argument->layout;
    bool fits = layout_measure(argument->value, parameter_type(binder->signature, parameter),
                               &argument->layout, binder->error);
    uint64_t count = shape_count(&layout->elements);
    /* Raw memory may run on behind a struct that ends in an array. */
    bool may_be_longer = layout->form == FORM_RAW && !(parameter->flags & PARAMETER_BY_VALUE);
    if (fits && is_reference(argument) && (count == 0 || (count > 1 && !may_be_longer))) {
        fits = FAIL(binder->error, ERROR_BAD_ARGUMENT, "it refers to one %s, but got %" PRIu64,
                    layout->type->name, count);
    }
    if (!fits) {
        error_prefix(binder->error, "'%s': ", parameter->name);
    }
    return fits;
}

/* Leaves at most one argument without a value: an output that can be sized later. */
static bool measure_all(const Binder *binder)
{
    size_t missing = 0;
    bool is_input_missing = false;
    Buffer names = {0};
    bool sound = true;
    for (Argument *argument = binder->arguments;
         sound && argument < binder->arguments + binder->count; argument++) {
        if (argument->value) {
            sound = !is_buffer(argument) || measure(binder, argument);
        } else if (is_enabled(argument)) {
            buffer_printf(&names, "%s'%s'%s", missing++ > 0 ? ", " : "", argument->parameter->name,
                          is_buffer(argument) ? "" : " (its length in elements)");
            is_input_missing |=
                !is_inline_output(argument) || (binder->plan->is_list && !argument->store);
        }
    }
    if (sound && (missing > 1 || is_input_missing)) {
        sound = FAIL(binder->error, ERROR_BAD_ARGUMENT, "no value was given for %s",
                     buffer_text(&names));
    }
    buffer_free(&names);
    return sound;
}

/* How much an argument says about the grid: arrays most, then zeros, and single values nothing. */
static int weight_of(const Argument *argument)
{
    if (!argument->value || !is_buffer(argument) || is_reference(argument) ||
        argument->layout.elements.rank == 0) {
        return 0;
    }
    return argument->value->kind == VALUE_ZEROS ? 1 : 2;
}

static bool shapes_agree(const Binder *binder, const Shape *left, const Shape *right)
{
    bool one_is_flat =
        binder->signature->position_rank <= 1 && (left->rank == 1 || right->rank == 1);
    return one_is_flat ? shape_count(left) == shape_count(right) : shape_equal(left, right);
}

/* Sets the model. Returns an argument that disagrees with it, or NULL. */
static const Argument *find_model(Binder *binder)
{
    for (const Argument *argument = binder->arguments; argument < binder->arguments + binder->count;
         argument++) {
        const Argument *model = binder->model;
        int lead = weight_of(argument) - (model ? weight_of(model) : 0);
        if (lead > 0 ||
            (model && lead == 0 && argument->layout.elements.rank > model->layout.elements.rank)) {
            binder->model = argument;
        }
    }
    for (const Argument *argument = binder->arguments;
         binder->model && argument < binder->arguments + binder->count; argument++) {
        if (weight_of(argument) == weight_of(binder->model) &&
            !shapes_agree(binder, &argument->layout.elements, &binder->model->layout.elements)) {
            return argument;
        }
    }
    return NULL;
}

static bool check_whole_groups(const Binder *binder, const Grid *grid)
{
    for (size_t axis = 0; binder->signature->uses_threadgroup_memory && axis < 3; axis++) {
        if (grid->threads[axis] % grid->group_size[axis] != 0) {
            return FAIL(binder->error, ERROR_BAD_ARGUMENT,
                        "the kernel uses threadgroup memory, and groups of %u do not divide %u "
                        "elements; give the grid (--threads for a smaller last group, or --groups)",
                        grid->group_size[axis], grid->threads[axis]);
        }
    }
    return true;
}

static bool choose_grid(Binder *binder)
{
    Grid *grid = &binder->grid;
    const DeviceInfo *device = &binder->plan->job->device->info;
    const Argument *dissenter = find_model(binder);
    const Argument *model = binder->model;
    binder->model = dissenter ? NULL : model;
    if (binder->request.threads.rank || binder->request.groups.rank) {
        return grid_resolve(&binder->request, binder->signature, device, grid, binder->error);
    }
    if (dissenter) {
        return FAIL(
            binder->error, ERROR_BAD_ARGUMENT,
            "the arrays differ, '%s' being %s and '%s' %s; give the grid (--threads or --groups)",
            model->parameter->name, shape_text(&model->layout.elements).text,
            dissenter->parameter->name, shape_text(&dissenter->layout.elements).text);
    }
    return grid_cover(&binder->request, model ? &model->layout.elements : &(Shape){0},
                      binder->signature, binder->error) &&
           grid_resolve(&binder->request, binder->signature, device, grid, binder->error) &&
           check_whole_groups(binder, grid);
}

static bool size_output(Binder *binder, Argument *output)
{
    const Grid *grid = &binder->grid;
    uint64_t threads = volume_of(grid->threads);
    for (const Argument *input = binder->arguments; input < binder->arguments + binder->count;
         input++) {
        if (weight_of(input) > 0 && shape_count(&input->layout.elements) > threads) {
            return FAIL(binder->error, ERROR_BAD_ARGUMENT,
                        "no value was given for '%s', and its size is unclear: '%s' has %" PRIu64
                        " elements, but the grid has %" PRIu64
                        " threads; give one such as %s=zeros:%" PRIu64,
                        output->parameter->name, input->parameter->name,
                        shape_count(&input->layout.elements), threads, output->parameter->name,
                        threads);
        }
    }
    if (parameter_type(binder->signature, output->parameter)->kind == TYPE_VOID) {
        return FAIL(binder->error, ERROR_BAD_ARGUMENT,
                    "no value was given for '%s', and void has no size; give its bytes, such as "
                    "%s=zeros:1024",
                    output->parameter->name, output->parameter->name);
    }
    Shape shape = grid_shape(&binder->request, grid);
    const Shape *inputs = binder->model ? &binder->model->layout.elements : NULL;
    if (inputs && shape_count(inputs) == threads && (shape.rank == 1 || threads == 0)) {
        shape = *inputs;
    }
    binder->zeros =
        (Value){.kind = VALUE_ZEROS, .shape = is_reference(output) ? (Shape){0} : shape};
    output->value = &binder->zeros;
    return measure(binder, output);
}

static bool bind_threadgroup(const Binder *binder, const Argument *argument, uint64_t *total,
                             Binding *binding)
{
    const DeviceInfo *device = &binder->plan->job->device->info;
    const Parameter *parameter = argument->parameter;
    uint64_t length = object_uint(argument->value->literal);
    if (length == 0 || length > UINT32_MAX) {
        return FAIL(binder->error, ERROR_BAD_ARGUMENT,
                    "'%s' is threadgroup memory, and takes its length in elements",
                    parameter->name);
    }
    *binding =
        (Binding){.kind = BINDING_THREADGROUP,
                  .size = round_up(length * parameter_type(binder->signature, parameter)->size,
                                   THREADGROUP_ALIGNMENT)};
    *total += binding->size;
    return *total <= device->threadgroup_memory ||
           FAIL(binder->error, ERROR_BAD_ARGUMENT,
                "with '%s' the kernel needs %" PRIu64 " bytes of threadgroup memory, and %s has %u",
                parameter->name, *total, device->name, device->threadgroup_memory);
}

static bool bind_buffer(const Binder *binder, const Argument *argument, Binding *binding)
{
    const Parameter *parameter = argument->parameter;
    Placement placement = {
        parameter->name, REGION_READ | (parameter->flags & PARAMETER_WRITABLE ? REGION_WRITTEN : 0),
        parameter->flags & PARAMETER_BY_VALUE, argument->store, binder->pipeline};
    return plan_place(binder->plan, argument->value, &argument->layout, placement, binding,
                      binder->error);
}

static bool bind_all(Binder *binder, Binding *bindings)
{
    uint64_t threadgroup_bytes = binder->signature->static_threadgroup_bytes;
    for (size_t index = 0; index < binder->count; index++) {
        Argument *argument = &binder->arguments[index];
        if (!is_enabled(argument)) {
            continue;
        }
        bool is_bound =
            (argument->value || size_output(binder, argument)) &&
            (is_buffer(argument)
                 ? bind_buffer(binder, argument, &bindings[index])
                 : bind_threadgroup(binder, argument, &threadgroup_bytes, &bindings[index]));
        if (!is_bound) {
            return false;
        }
    }
    return true;
}

static void warn_of_unseen_axes(const Binder *binder)
{
    const uint32_t *threads = binder->grid.threads;
    uint32_t rank = binder->signature->position_rank;
    if ((rank == 1 && threads[1] > 1) || (rank > 0 && rank < 3 && threads[2] > 1)) {
        plan_warn(binder->plan,
                  "the grid is %ux%ux%u, but the kernel's position has only %s, so threads share "
                  "positions",
                  threads[0], threads[1], threads[2], rank == 1 ? "x" : "x and y");
    }
}

bool bind_kernel(Plan *plan, Pipeline *pipeline, const Values *values, GridRequest request,
                 Error *error)
{
    const Signature *signature = &pipeline->signature;
    if (signature->missing_constants.size > 0) {
        return FAIL(error, ERROR_BAD_ARGUMENT,
                    "no value was given for the function constant %s (--constant NAME=VALUE)",
                    buffer_text(&signature->missing_constants));
    }
    Binder binder = {plan,
                     pipeline,
                     signature,
                     allocate(signature->parameter_count * sizeof(Argument)),
                     signature->parameter_count,
                     request,
                     .error = error};
    for (size_t index = 0; index < binder.count; index++) {
        binder.arguments[index].parameter = &signature->parameters[index];
    }
    Binding bindings[MAX_PARAMETERS] = {0};
    bool is_bound = match_values(&binder, values) && measure_all(&binder) && choose_grid(&binder) &&
                    bind_all(&binder, bindings);
    if (plan->grid.group_size[0] == 0) {
        plan->grid = binder.grid;
    }
    if (is_bound) {
        warn_of_unseen_axes(&binder);
        job_add_dispatch(plan->job, pipeline, binder.grid, bindings, binder.count);
    }
    free(binder.arguments);
    return is_bound;
}
