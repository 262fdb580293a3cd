#include "daemon/builtins/planner.h"

#include "daemon/jobs/device.h"

#define MOST_THREADS_IN_A_STEP ((uint64_t)1 << 31)

bool planner_operand(const Planner *planner, size_t parameter, Operand *operand, Error *error)
{
    const Value *value = planner->arguments[parameter];
    if (value->kind == VALUE_UNSIZED) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "'%s': no step has written that array yet",
                    planner->builtin->parameters[parameter]);
    }
    Dtype dtype = value_natural_dtype(value);
    *operand =
        (Operand){parameter, dtype == DTYPE_FLOAT64 ? DTYPE_FLOAT32 : dtype, value->shape, {0}};
    return !value->as_raw ||
           FAIL(error, ERROR_BAD_ARGUMENT, "'%s': a built-in takes numbers, not raw bytes",
                planner->builtin->parameters[parameter]);
}

static bool place(Planner *planner, Operand *operand, const Value *value, uint32_t flags,
                  const Store *store, Error *error)
{
    const char *name = planner->builtin->parameters[operand->parameter];
    Layout layout;
    if (!layout_measure(value, type_of_dtype(operand->dtype), &layout, error)) {
        error_prefix(error, "'%s': ", name);
        return false;
    }
    return plan_place(planner->plan, value, &layout, (Placement){name, flags, .store = store},
                      &operand->binding, error);
}

static uint32_t streaming(const Planner *planner, bool streamed)
{
    return streamed && planner->plan->job->rounds.count == 1 ? REGION_STREAMED : 0;
}

bool planner_input(Planner *planner, Operand *operand, bool streamed, Error *error)
{
    const Value *value = planner->arguments[operand->parameter];
    return place(planner, operand, value, REGION_READ | streaming(planner, streamed), value->store,
                 error);
}

/* Threads would read what others have already overwritten, or not, as it happens. */
static bool check_overlap(const Planner *planner, const Value *out, Error *error)
{
    for (size_t index = 0; out && out->array && index < MAX_BUILTIN_PARAMETERS; index++) {
        const Value *other = planner->arguments[index];
        if (other && other->array == out->array && ranges_overlap(other->part, out->part) &&
            (other->part.begin != out->part.begin || other->part.end != out->part.end)) {
            return FAIL(error, ERROR_BAD_ARGUMENT,
                        "'out' overlaps '%s' without being the same slice",
                        planner->builtin->parameters[index]);
        }
    }
    return true;
}

bool planner_output(Planner *planner, Operand *operand, bool streamed, Error *error)
{
    const Value *given = planner->arguments[operand->parameter];
    Value made = {.kind = VALUE_ZEROS, .shape = operand->shape};
    if (!given && planner->plan->is_list) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "no value was given for 'out'");
    }
    if (given && given->kind != VALUE_UNSIZED &&
        (given->as_raw || (given->has_dtype && given->dtype != operand->dtype) ||
         !shape_equal(&given->shape, &operand->shape))) {
        error_set(error, ERROR_BAD_ARGUMENT, "the result is %s of shape %s, but 'out' is ",
                  dtype_name(operand->dtype), shape_text(&operand->shape).text);
        value_describe(given, &error->message);
        return false;
    }
    bool is_in_place = given && (given->array || given->into);
    const Store *store = given ? given->store : NULL;
    store = store || (given && given->array) ? store : plan_find_store(planner->plan, "out", true);
    return check_overlap(planner, given, error) &&
           place(planner, operand, is_in_place ? given : &made,
                 REGION_WRITTEN | streaming(planner, streamed), store, error);
}

bool planner_temporary(Planner *planner, uint64_t size, Binding *binding, Error *error)
{
    Job *job = planner->plan->job;
    Array *array = array_create_bytes(&job->device->temporaries, size, error);
    if (array) {
        *binding = job_use(job, array, REGION_WRITTEN);
    }
    array_release(array);
    return array != NULL;
}

Binding planner_value(Planner *planner, const void *data, size_t size)
{
    Binding binding = job_add_value(planner->plan->job, size);
    memcpy(job_value(planner->plan->job, binding), data, size);
    return binding;
}

bool planner_table(Planner *planner, const void *data, size_t size, Binding *binding, Error *error)
{
    Job *job = planner->plan->job;
    Array *array = array_create_bytes(&job->owner->hidden, size, error);
    if (!array) {
        return false;
    }
    memcpy(block_data(&array->block), data, size);
    *binding = job_use(job, array, REGION_READ);
    array_release(array);
    return true;
}

void planner_dispatch(Planner *planner, const Dispatch *dispatch)
{
    if (dispatch->threads == 0) {
        return;
    }
    Plan *plan = planner->plan;
    PipelineSpec spec = {.source = builtin_source(planner->builtin),
                         .kernel = text_of(dispatch->kernel),
                         .defines = text_of(dispatch->defines),
                         .is_builtin = true};
    const Pipeline *pipeline = job_need_pipeline(plan->job, spec);
    Binding bindings[MAX_BUILTIN_BINDINGS + 1];
    memcpy(bindings, dispatch->bindings, sizeof dispatch->bindings);
    for (uint64_t first = 0; first < dispatch->threads; first += MOST_THREADS_IN_A_STEP) {
        Grid grid = {{(uint32_t)smaller(dispatch->threads - first, MOST_THREADS_IN_A_STEP), 1, 1},
                     {dispatch->group_size, 1, 1}};
        bindings[dispatch->binding_count] = planner_value(planner, &first, sizeof first);
        job_add_dispatch(plan->job, pipeline, grid, bindings, dispatch->binding_count + 1);
        if (plan->grid.group_size[0] == 0) {
            plan->grid = grid;
        }
    }
}
