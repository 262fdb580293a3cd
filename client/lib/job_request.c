/* The request that a job makes. */
#include "client/lib/job.h"

#include "client/lib/array.h"

static void encode_carried(const Argument *argument, Buffer *out)
{
    Container map =
        argument->input_carrier
            ? array_encode_as_data(argument->input_carrier, argument->dtype, &argument->shape, out)
            : encode_zeros(out, argument->dtype, &argument->shape);
    if (argument->output_carrier) {
        encode_uint(map_entry(&map, "into"), argument->output_carrier->id);
    }
}

static void encode_argument(const Argument *argument, Buffer *out)
{
    if (argument->input_carrier || argument->output_carrier) {
        encode_carried(argument, out);
    } else if (argument->direction & DIRECTION_IN) {
        encode_array(out, argument->dtype, &argument->shape, argument->data);
    } else if (argument->direction & DIRECTION_OUT) {
        encode_zeros(out, argument->dtype, &argument->shape);
    } else {
        buffer_append(out, argument->packed.data, argument->packed.size);
    }
}

static void encode_arguments(const metald_job *job, bool named, Buffer *out)
{
    Container container = named ? encode_map(out) : encode_list(out);
    LIST_EACH(node, &job->arguments) {
        const Argument *argument = LIST_ITEM(node, Argument, node);
        if (named == (argument->name != NULL)) {
            encode_argument(argument,
                            named ? map_entry(&container, argument->name) : list_entry(&container));
        }
    }
}

/* Trailing axes of 1 are left out, so that an output which the daemon sizes gets no such axes. */
static void encode_extents(Buffer *out, const uint32_t extents[3])
{
    encode_shape(out, &(Shape){extents[2] != 1   ? 3
                               : extents[1] != 1 ? 2
                                                 : 1,
                               {extents[0], extents[1], extents[2]}});
}

void job_encode_invocation(const metald_job *job, Container *fields)
{
    encode_string(map_entry(fields, "kernel"), buffer_text(&job->kernel));
    if (job->library) {
        library_encode(job->library, fields);
    }
    job_encode_constants(job, fields);
    if (job->grid_field) {
        encode_extents(map_entry(fields, job->grid_field), job->grid);
    }
    if (job->group_size[0]) {
        encode_extents(map_entry(fields, "group_size"), job->group_size);
    }
    encode_arguments(job, false, map_entry(fields, "args"));
    encode_arguments(job, true, map_entry(fields, "named_args"));
}

static void encode_entries(const Entries *entries, Buffer *out)
{
    out->failed |= entries->packed.failed;
    encode_list_of(out, entries->count);
    buffer_append(out, entries->packed.data, entries->packed.size);
}

static void encode_command_list(const metald_job *job, Container *fields)
{
    encode_entries(&job->list->setup, map_entry(fields, "setup"));
    encode_entries(&job->list->steps, map_entry(fields, "steps"));
    encode_entries(&job->list->swaps, map_entry(fields, "swap"));
    encode_arguments(job, true, map_entry(fields, "arrays"));
    Container outputs = encode_list(map_entry(fields, "outputs"));
    LIST_EACH(node, &job->arguments) {
        const Argument *argument = LIST_ITEM(node, Argument, node);
        if (argument->direction & DIRECTION_OUT) {
            encode_string(list_entry(&outputs), argument->name);
        }
    }
}

static void encode_stores(const Buffer *stores, Buffer *out)
{
    Container map = encode_map(out);
    for (const char *parameter = stores->data; parameter < stores->data + stores->size;) {
        const char *name = parameter + strlen(parameter) + 1;
        encode_string(map_entry(&map, parameter), name);
        parameter = name + strlen(name) + 1;
    }
}

void job_encode(const metald_job *job, Container *fields)
{
    const char *device = job->device.size > 0 ? buffer_text(&job->device) : job->client->device;
    if (device) {
        encode_string(map_entry(fields, "device"), device);
    }
    if (job->client->name) {
        encode_string(map_entry(fields, "client"), job->client->name);
    }
    if (job->priority) {
        encode_string(map_entry(fields, "priority"), job->priority);
    }
    if (job->timeout > 0) {
        encode_real(map_entry(fields, "timeout"), job->timeout);
    }
    if (job->repeat != 1) {
        encode_uint(map_entry(fields, "repeat"), job->repeat);
    }
    if (job->flags) {
        encode_bool(map_entry(fields, "check"), job->flags & METALD_CHECK);
        encode_bool(map_entry(fields, "accept_damage"), job->flags & METALD_ACCEPT_DAMAGE);
    }
    if (job->stores.size > 0) {
        encode_stores(&job->stores, map_entry(fields, "store"));
    }
    (job->list ? encode_command_list : job_encode_invocation)(job, fields);
}
