#include "daemon/binding/plan.h"

#include "daemon/binding/pack.h"
#include "daemon/jobs/engine.h"
#include "daemon/support/memory.h"

static void note_argument(Plan *plan, const char *name, const Value *value, const Layout *layout)
{
    Buffer *out = &plan->arguments;
    buffer_append_text(out, out->size > 0 ? ", " : "");
    buffer_append_text(out, name);
    buffer_append_text(out, !value->array                        ? ": "
                            : value->array->kind == ARRAY_SHARED ? ": shared "
                                                                 : ": resident ");
    buffer_append_text(out, layout->form == FORM_NUMBERS
                                ? dtype_name(type_leaf(layout->type)->dtype)
                                : layout->type->name);
    const Shape *shape = layout->form == FORM_NUMBERS ? &layout->shape : &layout->elements;
    buffer_append_text(out, shape->rank > 0 ? shape_text(shape).text : "");
}

/* MessagePack cannot hold more in one value, and the reply is a copy in the daemon's memory. */
static bool check_reply_size(const Plan *plan, const char *name, const Layout *layout, Error *error)
{
    uint64_t limit = smaller(plan->job->owner->engine->config->max_message_size, UINT32_MAX);
    uint64_t size = layout->size;
    /* Lists of empty lists take room too. */
    if (layout->form == FORM_STRUCTS && size == 0) {
        size = 1;
        for (size_t axis = 0; layout->elements.extents[axis] > 0; axis++) {
            size *= layout->elements.extents[axis];
        }
    }
    return plan_size(plan, true) + size <= limit ||
           FAIL(error, ERROR_LIMIT,
                "'%s' would make the reply larger than %s (max_message_size, at most 4 GiB); use a "
                "shared array",
                name, size_text(limit).text);
}

static bool place_in_own_array(Plan *plan, Transfer *transfer, uint32_t flags, Error *error)
{
    Array *array = array_create_bytes(&plan->job->owner->hidden, transfer->layout.size, error);
    if (!array) {
        return false;
    }
    bool needs_zeros = !transfer->value && (flags & REGION_READ);
    transfer->binding = job_use(plan->job, array, needs_zeros ? REGION_WRITTEN : flags);
    transfer->memory = block_data(&array->block);
    if (needs_zeros) {
        job_add_fill(plan->job, transfer->binding);
    }
    array_release(array);
    return true;
}

bool plan_place(Plan *plan, const Value *value, const Layout *layout, Placement placement,
                Binding *binding, Error *error)
{
    note_argument(plan, placement.name, value, layout);
    if (value->array) {
        *binding = job_use(plan->job, value->array, placement.flags);
        return true;
    }
    Transfer transfer = {placement.name, value->kind == VALUE_ZEROS ? NULL : value, *layout,
                         .is_output = placement.flags & REGION_WRITTEN};
    if (transfer.is_output && !check_reply_size(plan, placement.name, layout, error)) {
        return false;
    }
    if (placement.by_value) {
        transfer.binding = job_add_value(plan->job, layout->size);
    } else if (!place_in_own_array(plan, &transfer, placement.flags, error)) {
        return false;
    }
    *APPEND(plan->transfers, plan->transfer_count) = transfer;
    *binding = transfer.binding;
    return true;
}

void plan_warn(Plan *plan, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&plan->warnings, format, arguments);
    va_end(arguments);
    buffer_append_text(&plan->warnings, "\n");
}

uint64_t plan_size(const Plan *plan, bool of_outputs)
{
    /* Going number by number is about this much slower than copying. */
    const uint64_t literal_cost = 16;
    uint64_t size = 0;
    for (size_t index = 0; index < plan->transfer_count; index++) {
        const Transfer *transfer = &plan->transfers[index];
        if (of_outputs && transfer->is_output) {
            size += transfer->layout.size;
        } else if (!of_outputs && transfer->value) {
            size +=
                transfer->layout.size * (transfer->value->kind == VALUE_LITERAL ? literal_cost : 1);
        }
    }
    return size;
}

static bool pack_transfer(Plan *plan, const Transfer *transfer, Error *error)
{
    PackNotes notes = {0};
    if (!pack_value(transfer->value, &transfer->layout,
                    transfer->memory ? transfer->memory : job_value(plan->job, transfer->binding),
                    &notes, error)) {
        error_prefix(error, "'%s'", transfer->name);
        return false;
    }
    if (notes.rounded && transfer->value->has_dtype) {
        plan_warn(plan, "'%s' was rounded from %s to %s", transfer->name,
                  dtype_name(transfer->value->dtype),
                  dtype_name(type_leaf(transfer->layout.type)->dtype));
    } else if (notes.rounded) {
        plan_warn(plan, "a typed array in '%s' was rounded to a narrower float", transfer->name);
    }
    if (notes.padded) {
        plan_warn(plan, "a list in '%s' is shorter than the struct's array, whose rest is zero",
                  transfer->name);
    }
    return true;
}

bool plan_pack(Plan *plan, Error *error)
{
    for (size_t index = 0; index < plan->transfer_count; index++) {
        if (plan->transfers[index].value && !pack_transfer(plan, &plan->transfers[index], error)) {
            return false;
        }
    }
    return true;
}

void plan_write_outputs(const Plan *plan, Container *result)
{
    Container warnings = encode_list(map_entry(result, "warnings"));
    Text rest = text_of_buffer(&plan->warnings);
    for (Text line; text_next_line(&rest, &line);) {
        encode_text(list_entry(&warnings), line);
    }
    Container created = encode_list(map_entry(result, "created"));
    for (size_t index = 0; index < plan->transfer_count; index++) {
        if (plan->transfers[index].is_output && !plan->transfers[index].value) {
            encode_string(list_entry(&created), plan->transfers[index].name);
        }
    }
    Container outputs = encode_map(map_entry(result, "outputs"));
    for (size_t index = 0; index < plan->transfer_count; index++) {
        const Transfer *transfer = &plan->transfers[index];
        if (transfer->is_output) {
            unpack_value(&transfer->layout, transfer->memory, map_entry(&outputs, transfer->name));
        }
    }
}

void plan_free(Plan *plan)
{
    free(plan->transfers);
    buffer_free(&plan->warnings);
    buffer_free(&plan->arguments);
}
