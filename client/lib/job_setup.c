/* A job's arguments and options, and the request that they make. */
#include "client/lib/job.h"

#include "client/lib/array.h"

#include <stdlib.h>

/* The job keeps its first mistake, so that metald_run reports it. */
static metald_status note_mistake(metald_job *job, Error *error)
{
    if (error->code && !job->mistake.code) {
        error_copy(&job->mistake, error);
    }
    return report(error);
}

static metald_status note_new_mistake(metald_job *job, ErrorCode code, const char *message)
{
    Error error = {0};
    error_set(&error, code, "%s", message);
    return note_mistake(job, &error);
}

static metald_status note_null(metald_job *job, const char *what)
{
    ErrorCode code = (ErrorCode)report_null(what);
    return note_new_mistake(job, code, metald_error_message());
}

static void free_argument(metald_job *job, Argument *argument)
{
    list_remove(&job->arguments, &argument->node);
    buffer_free(&argument->packed);
    free(argument->name);
    free(argument);
}

void job_free_arguments(metald_job *job)
{
    while (job->arguments.first) {
        free_argument(job, LIST_ITEM(job->arguments.first, Argument, node));
    }
}

/* Takes `value.packed`. */
static metald_status add_argument(metald_job *job, const char *name, Argument value)
{
    Argument *argument = malloc(sizeof *argument);
    value.name = name ? strdup(name) : NULL;
    if (!argument || (name && !value.name) || value.packed.failed || job->exchange.is_pending) {
        buffer_free(&value.packed);
        free(value.name);
        free(argument);
        if (job->exchange.is_pending) {
            return report_new(ERROR_BAD_REQUEST,
                              "the job is running; wait for it before you change its arguments");
        }
        return note_new_mistake(job, ERROR_OUT_OF_MEMORY, "out of memory");
    }
    LIST_EACH(node, &job->arguments) {
        Argument *earlier = LIST_ITEM(node, Argument, node);
        if (name && earlier->name && strcmp(earlier->name, name) == 0) {
            free_argument(job, earlier);
        }
    }
    *argument = value;
    list_append(&job->arguments, &argument->node);
    return METALD_OK;
}

static metald_status bind_memory(metald_job *job, const char *name, unsigned direction,
                                 metald_dtype dtype, const metald_shape *shape, void *data)
{
    if (!job) {
        return report_null("job");
    }
    Argument argument = {.direction = direction, .dtype = (Dtype)dtype, .data = data};
    Error error = {0};
    if (!shape_from_public(dtype, shape, &argument.shape, &error)) {
        return note_mistake(job, &error);
    }
    if (!data && shape_count(&argument.shape) > 0) {
        return note_new_mistake(job, ERROR_BAD_ARGUMENT, "an argument's data is NULL");
    }
    if (!name && (direction & DIRECTION_OUT)) {
        return note_new_mistake(job, ERROR_BAD_ARGUMENT, "an output needs its parameter's name");
    }
    return add_argument(job, name, argument);
}

metald_status metald_bind_input(metald_job *job, const char *parameter, metald_dtype dtype,
                                metald_shape shape, const void *data)
{
    return bind_memory(job, parameter, DIRECTION_IN, dtype, &shape, (void *)data);
}

metald_status metald_bind_output(metald_job *job, const char *parameter, metald_dtype dtype,
                                 metald_shape shape, void *data)
{
    return bind_memory(job, parameter, DIRECTION_OUT, dtype, &shape, data);
}

metald_status metald_bind_inout(metald_job *job, const char *parameter, metald_dtype dtype,
                                metald_shape shape, void *data)
{
    return bind_memory(job, parameter, DIRECTION_IN | DIRECTION_OUT, dtype, &shape, data);
}

static metald_status bind_array(metald_job *job, const char *name, const metald_array *array,
                                bool as_raw)
{
    if (!job || !array) {
        return job ? note_null(job, "array") : report_null("job");
    }
    if (array->client != job->client) {
        return note_new_mistake(job, ERROR_BAD_ARGUMENT, "the array belongs to another client");
    }
    Argument argument = {0};
    Container map = encode_map(&argument.packed);
    encode_string(map_entry(&map, "kind"), "array");
    encode_uint(map_entry(&map, "id"), array->id);
    if (as_raw) {
        encode_bool(map_entry(&map, "raw"), true);
    }
    return add_argument(job, name, argument);
}

metald_status metald_bind_array(metald_job *job, const char *parameter, metald_array *array)
{
    return bind_array(job, parameter, array, false);
}

metald_status metald_bind_array_raw(metald_job *job, const char *parameter, metald_array *array)
{
    return bind_array(job, parameter, array, true);
}

static metald_status bind_number(metald_job *job, const char *name, Number number)
{
    if (!job) {
        return report_null("job");
    }
    Argument argument = {0};
    encode_number(&argument.packed, number);
    return add_argument(job, name, argument);
}

metald_status metald_bind_int(metald_job *job, const char *parameter, int64_t value)
{
    return bind_number(job, parameter, (Number){.class = CLASS_SIGNED, .integer = value});
}

metald_status metald_bind_float(metald_job *job, const char *parameter, double value)
{
    return bind_number(job, parameter, (Number){.class = CLASS_FLOAT, .real = value});
}

metald_status metald_bind_packed(metald_job *job, const char *parameter, const void *value,
                                 size_t size)
{
    if (!job) {
        return report_null("job");
    }
    Error error = {0};
    if (!scanner_check_whole((Text){value, value ? size : 0}, &error)) {
        return note_mistake(job, &error);
    }
    Argument argument = {0};
    buffer_append(&argument.packed, value, size);
    return add_argument(job, parameter, argument);
}

static metald_status set_grid(metald_job *job, const char *field, const uint32_t extents[3])
{
    if (!job) {
        return report_null("job");
    }
    job->grid_field = field;
    memcpy(job->grid, extents, sizeof job->grid);
    return METALD_OK;
}

metald_status metald_set_threads(metald_job *job, uint32_t x, uint32_t y, uint32_t z)
{
    return set_grid(job, "threads", (uint32_t[]){x, y, z});
}

metald_status metald_set_groups(metald_job *job, uint32_t x, uint32_t y, uint32_t z)
{
    return set_grid(job, "groups", (uint32_t[]){x, y, z});
}

metald_status metald_set_group_size(metald_job *job, uint32_t x, uint32_t y, uint32_t z)
{
    if (!job) {
        return report_null("job");
    }
    if (x == 0 || y == 0 || z == 0) {
        return note_new_mistake(job, ERROR_BAD_ARGUMENT,
                                "a group's size is at least 1 along each axis");
    }
    memcpy(job->group_size, (uint32_t[]){x, y, z}, sizeof job->group_size);
    return METALD_OK;
}

metald_status metald_set_priority(metald_job *job, metald_priority priority)
{
    static const char *const names[] = {"low", "normal", "high"};
    if (!job) {
        return report_null("job");
    }
    if (priority < METALD_PRIORITY_LOW || priority > METALD_PRIORITY_HIGH) {
        return note_new_mistake(job, ERROR_BAD_ARGUMENT, "there is no such priority");
    }
    job->priority = names[priority - METALD_PRIORITY_LOW];
    return METALD_OK;
}

metald_status metald_set_device(metald_job *job, const char *device)
{
    if (!job) {
        return report_null("job");
    }
    buffer_truncate(&job->device, 0);
    buffer_append_text(&job->device, device ? device : "");
    return job->device.failed ? note_new_mistake(job, ERROR_OUT_OF_MEMORY, "out of memory")
                              : METALD_OK;
}

metald_status metald_set_timeout(metald_job *job, double seconds)
{
    if (!job) {
        return report_null("job");
    }
    if (!(seconds > 0)) {
        return note_new_mistake(job, ERROR_BAD_ARGUMENT,
                                "a timeout is a positive number of seconds");
    }
    job->timeout = seconds;
    return METALD_OK;
}

metald_status metald_set_repeat(metald_job *job, uint32_t count)
{
    if (!job) {
        return report_null("job");
    }
    job->repeat = count;
    return METALD_OK;
}

static void encode_argument(const Argument *argument, Buffer *out)
{
    if (argument->direction & DIRECTION_IN) {
        size_t size = shape_count(&argument->shape) * dtype_size(argument->dtype);
        char *room = encode_array_room(out, argument->dtype, &argument->shape);
        if (room && size > 0) {
            memcpy(room, argument->data, size);
        }
    } else if (argument->direction & DIRECTION_OUT) {
        Container map = encode_map(out);
        encode_string(map_entry(&map, "kind"), "zeros");
        encode_string(map_entry(&map, "dtype"), dtype_name(argument->dtype));
        encode_shape(map_entry(&map, "shape"), &argument->shape);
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

void job_encode(const metald_job *job, Container *fields)
{
    const char *device = job->device.size > 0 ? buffer_text(&job->device) : job->client->device;
    encode_string(map_entry(fields, "kernel"), buffer_text(&job->kernel));
    if (job->library) {
        library_encode(job->library, fields);
    }
    if (device) {
        encode_string(map_entry(fields, "device"), device);
    }
    if (job->client->name) {
        encode_string(map_entry(fields, "client"), job->client->name);
    }
    if (job->grid_field) {
        encode_extents(map_entry(fields, job->grid_field), job->grid);
    }
    if (job->group_size[0]) {
        encode_extents(map_entry(fields, "group_size"), job->group_size);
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
    encode_arguments(job, false, map_entry(fields, "args"));
    encode_arguments(job, true, map_entry(fields, "named_args"));
}
