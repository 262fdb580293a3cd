/* A job's arguments and options. */
#include "client/lib/job.h"

#include "client/lib/array.h"

#include <stdlib.h>

metald_status job_note_mistake(metald_job *job, Error *error)
{
    if (error->code && !job->mistake.code) {
        error_copy(&job->mistake, error);
    }
    return report(error);
}

metald_status job_note_new_mistake(metald_job *job, ErrorCode code, const char *message)
{
    Error error = {0};
    error_set(&error, code, "%s", message);
    return job_note_mistake(job, &error);
}

metald_status job_note_null(metald_job *job, const char *what)
{
    ErrorCode code = (ErrorCode)report_null(what);
    return job_note_new_mistake(job, code, metald_error_message());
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

metald_status job_add_argument(metald_job *job, const char *name, Argument value)
{
    if (job->list && !name) {
        buffer_free(&value.packed);
        return job_note_new_mistake(job, ERROR_BAD_ARGUMENT, "a list's array needs a name");
    }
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
        return job_note_new_mistake(job, ERROR_OUT_OF_MEMORY, "out of memory");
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
        return job_note_mistake(job, &error);
    }
    if (!data && shape_count(&argument.shape) > 0) {
        return job_note_new_mistake(job, ERROR_BAD_ARGUMENT, "an argument's data is NULL");
    }
    if (!name && (direction & DIRECTION_OUT)) {
        return job_note_new_mistake(job, ERROR_BAD_ARGUMENT,
                                    "an output needs its parameter's name");
    }
    return job_add_argument(job, name, argument);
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
                                bool as_raw, const size_t slice[2])
{
    if (!job || !array) {
        return job ? job_note_null(job, "array") : report_null("job");
    }
    if (array->client != job->client) {
        return job_note_new_mistake(job, ERROR_BAD_ARGUMENT, "the array belongs to another client");
    }
    Argument argument = {0};
    Container map = encode_map(&argument.packed);
    encode_string(map_entry(&map, "kind"), "array");
    array_encode_identity(array, &map);
    if (slice) {
        encode_uint(map_entry(&map, "from"), slice[0]);
        encode_uint(map_entry(&map, "to"), slice[1]);
    }
    if (as_raw) {
        encode_bool(map_entry(&map, "raw"), true);
    }
    return job_add_argument(job, name, argument);
}

metald_status metald_bind_array(metald_job *job, const char *parameter, metald_array *array)
{
    return bind_array(job, parameter, array, false, NULL);
}

metald_status metald_bind_array_raw(metald_job *job, const char *parameter, metald_array *array)
{
    return bind_array(job, parameter, array, true, NULL);
}

metald_status metald_bind_slice(metald_job *job, const char *parameter, metald_array *array,
                                size_t from, size_t to)
{
    return bind_array(job, parameter, array, false, (size_t[]){from, to});
}

static metald_status bind_number(metald_job *job, const char *name, Number number)
{
    if (!job) {
        return report_null("job");
    }
    Argument argument = {0};
    encode_number(&argument.packed, number);
    return job_add_argument(job, name, argument);
}

metald_status metald_bind_int(metald_job *job, const char *parameter, int64_t value)
{
    return bind_number(job, parameter, (Number){.class = CLASS_SIGNED, .integer = value});
}

metald_status metald_bind_float(metald_job *job, const char *parameter, double value)
{
    return bind_number(job, parameter, (Number){.class = CLASS_FLOAT, .real = value});
}

metald_status metald_bind_text(metald_job *job, const char *parameter, const char *text)
{
    if (!job || !text) {
        return job ? job_note_null(job, "text") : report_null("job");
    }
    Argument argument = {0};
    encode_string(&argument.packed, text);
    return job_add_argument(job, parameter, argument);
}

metald_status metald_bind_packed(metald_job *job, const char *parameter, const void *value,
                                 size_t size)
{
    if (!job) {
        return report_null("job");
    }
    Error error = {0};
    Text bytes = value ? (Text){value, size} : text_of("");
    if (!scanner_check_whole(bytes, &error)) {
        return job_note_mistake(job, &error);
    }
    Argument argument = {0};
    buffer_append(&argument.packed, bytes.data, bytes.size);
    return job_add_argument(job, parameter, argument);
}

metald_status metald_store_output(metald_job *job, const char *parameter, const char *name)
{
    if (!job || !parameter || !name) {
        return job ? job_note_null(job, "name of the output or of its array") : report_null("job");
    }
    /* A later call for the same parameter takes the place of an earlier one. */
    Buffer *stores = &job->stores;
    for (size_t offset = 0; offset < stores->size;) {
        char *entry = stores->data + offset;
        size_t size = strlen(entry) + 1;
        size += strlen(entry + size) + 1;
        if (strcmp(entry, parameter) == 0) {
            memmove(entry, entry + size, stores->size - offset - size);
            buffer_truncate(stores, stores->size - size);
        } else {
            offset += size;
        }
    }
    buffer_printf(stores, "%s%c%s%c", parameter, '\0', name, '\0');
    return stores->failed ? job_note_new_mistake(job, ERROR_OUT_OF_MEMORY, "out of memory")
                          : METALD_OK;
}

static metald_status set_grid(metald_job *job, const char *field, const uint32_t extents[3])
{
    if (!job) {
        return report_null("job");
    }
    if (job->list) {
        return job_note_new_mistake(job, ERROR_BAD_REQUEST, "a list has no grid; its steps do");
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
        return job_note_new_mistake(job, ERROR_BAD_ARGUMENT,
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
        return job_note_new_mistake(job, ERROR_BAD_ARGUMENT, "there is no such priority");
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
    return job->device.failed ? job_note_new_mistake(job, ERROR_OUT_OF_MEMORY, "out of memory")
                              : METALD_OK;
}

metald_status metald_set_timeout(metald_job *job, double seconds)
{
    if (!job) {
        return report_null("job");
    }
    if (!(seconds > 0)) {
        return job_note_new_mistake(job, ERROR_BAD_ARGUMENT,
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

metald_status metald_set_flags(metald_job *job, uint64_t flags)
{
    if (!job) {
        return report_null("job");
    }
    Error error = {0};
    check_known_flags(flags, METALD_CHECK | METALD_ACCEPT_DAMAGE, &error);
    job->flags = flags;
    return job_note_mistake(job, &error);
}
