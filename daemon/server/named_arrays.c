/* The methods `put`, `get`, `rm` and `arrays`. */
#include "daemon/server/named_arrays.h"

#include "daemon/jobs/damage.h"
#include "daemon/jobs/names.h"
#include "daemon/server/methods.h"
#include "daemon/server/run.h"
#include "daemon/support/memory.h"

#define NAMES_IN_A_MESSAGE 20

void encode_array_facts(const Array *array, Container *map)
{
    bool is_made = array->state != ARRAY_PROMISED;
    encode_string(map_entry(map, "device"), array->device->info.name);
    if (is_made) {
        encode_string(map_entry(map, "type"), dtype_name(array->dtype));
        encode_shape(map_entry(map, "shape"), &array->shape);
        encode_uint(map_entry(map, "size"), array->size);
    }
    if (array->element) {
        encode_string(map_entry(map, "element"), array->element->name);
    }
}

static bool read_put(Run *run, const Scope *scope, Error *error)
{
    Text name = object_text(call_field(run->call, "name"));
    Value value = {0};
    if (!run_add_named_output(run, text_of("value"), name, error) ||
        !value_read(&value, call_field(run->call, "value"), scope->owner, error)) {
        return false;
    }
    buffer_printf(&run->label, "the put of @%.*s", TEXT_ARGS(name));
    *APPEND(run->values.items, run->values.count) = value;
    return true;
}

static bool choose_type(const Run *run, const Value *value, const Type **type, Error *error)
{
    const Object *given = call_field(run->call, "dtype");
    Dtype dtype = value_natural_dtype(value);
    if (given && !decode_dtype(given, &dtype, error)) {
        return false;
    }
    *type = value->element && !given
                ? value->element
                : type_of_dtype(dtype == DTYPE_FLOAT64 ? DTYPE_FLOAT32 : dtype);
    if (given && dtype == DTYPE_FLOAT64) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "kernels have no float64; use float32");
    }
    return dtype != DTYPE_RAW || value->as_raw || value->kind == VALUE_ZEROS ||
           FAIL(error, ERROR_BAD_ARGUMENT, "only bytes can be put as raw");
}

static bool plan_put(Run *run, Error *error)
{
    const Value *value = run->values.items;
    const NamedOutput *output = run->plan.named_outputs;
    const Type *type;
    Layout layout;
    Binding binding;
    if (!choose_type(run, value, &type, error) || !layout_measure(value, type, &layout, error)) {
        return false;
    }
    Placement placement = {"value", REGION_READ | REGION_WRITTEN, .store = &output->store,
                           .pipeline = value->array ? value->array->element_holder : NULL};
    return plan_place(&run->plan, value, &layout, placement, &binding, error);
}

static void write_put(const Run *run, Container *result)
{
    encode_text(map_entry(result, "name"), run->plan.named_outputs->name);
    encode_array_facts(run->plan.named_outputs->store.array, result);
    plan_write_warnings(&run->plan, result);
}

bool method_put(Call *call)
{
    static const RunKind kind = {false, read_put, plan_put, write_put, NULL};
    return run_call(call, &kind);
}

static bool read_get(Run *run, const Scope *scope, Error *error)
{
    Array *array = value_find_array(run->call->fields, scope->owner, error);
    buffer_append_text(&run->label, "a copy");
    if (array) {
        *APPEND(run->values.items, run->values.count) =
            (Value){VALUE_ARRAY, .object = run->call->fields, .array = array};
    }
    return array != NULL;
}

static bool plan_get(Run *run, Error *error)
{
    return plan_send_back(&run->plan, "value", run->values.items, error);
}

static void write_get(const Run *run, Container *result)
{
    plan_write_output(run->plan.transfers, map_entry(result, "value"));
    plan_write_structs(&run->plan, result);
}

bool method_get(Call *call)
{
    static const RunKind kind = {false, read_get, plan_get, write_get, NULL};
    return run_call(call, &kind);
}

bool method_rm(Call *call)
{
    names_remove(&call->server->engine, object_text(call_field(call, "name")), &call->error);
    call_reply(call);
    return true;
}

static const char *state_of(const Array *array)
{
    if (array->is_pending) {
        return "pending";
    }
    return array_is_damaged(array) ? "damaged" : "ready";
}

bool method_arrays(Call *call)
{
    size_t count;
    NamedArray *entries = names_list(&call->server->engine, &count);
    Container list = encode_list(call_result(call));
    for (const NamedArray *entry = entries; entry < entries + count; entry++) {
        Container map = encode_map(list_entry(&list));
        encode_string(map_entry(&map, "name"), entry->name);
        encode_array_facts(entry->array, &map);
        encode_string(map_entry(&map, "state"), state_of(entry->array));
        encode_uint(map_entry(&map, "jobs"), entry->array->queue.uses.count);
    }
    free(entries);
    call_reply(call);
    return true;
}

bool named_arrays_check_none(const Engine *engine, Error *error)
{
    size_t count;
    NamedArray *entries = names_list(engine, &count);
    if (count > 0) {
        error_set(error, ERROR_BAD_ARGUMENT,
                  "named arrays are memory, not storage, and stopping would drop these:");
    }
    for (size_t index = 0; index < smaller(count, NAMES_IN_A_MESSAGE); index++) {
        buffer_printf(&error->message, "\n  %s (%s)", entries[index].name,
                      size_text(entries[index].array->size).text);
    }
    if (count > NAMES_IN_A_MESSAGE) {
        buffer_printf(&error->message, "\n  and %zu more", count - NAMES_IN_A_MESSAGE);
    }
    if (count > 0) {
        buffer_append_text(
            &error->message,
            "\nSave them with 'metalctl get', or drop them with 'metalctl stop --force'.");
    }
    free(entries);
    return count == 0;
}
