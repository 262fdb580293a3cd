#include "client/lib/array.h"

#include "client/lib/carriers.h"

#include <stdlib.h>

#define PART_SIZE (16 * MIB)

void array_encode_identity(const metald_array *array, Container *map)
{
    if (array->name) {
        encode_string(map_entry(map, "name"), array->name);
    } else {
        encode_uint(map_entry(map, "id"), array->id);
    }
}

Container array_encode_as_data(const metald_array *carrier, Dtype dtype, const Shape *shape,
                               Buffer *out)
{
    Container map = encode_map(out);
    encode_string(map_entry(&map, "kind"), "data");
    array_encode_identity(carrier, &map);
    encode_string(map_entry(&map, "dtype"), dtype_name(dtype));
    encode_shape(map_entry(&map, "shape"), shape);
    return map;
}

void array_learn(metald_array *array, const Object *result)
{
    Error ignored = {0};
    if (object_get(result, "type") &&
        decode_dtype(object_get(result, "type"), &array->dtype, &ignored)) {
        decode_shape(object_get(result, "shape"), array->dtype, &array->shape, &ignored);
        array->size = object_uint(object_get(result, "size"));
    }
    error_clear(&ignored);
}

/* Reads and writes go in parts, so that neither end holds a second copy of a large array. Those of
 * a named one go whole, or another program's job could come between two parts. */
static size_t part_size_of(const metald_array *array, size_t size)
{
    return array->name ? size : smaller(size, PART_SIZE);
}

static Container begin_for(const metald_array *array, const char *method)
{
    Container fields = client_begin(array->client, method);
    array_encode_identity(array, &fields);
    return fields;
}

static Container begin_reading(const metald_array *array, const char *method)
{
    Container fields = begin_for(array, method);
    if (array->accepts_damage) {
        encode_bool(map_entry(&fields, "accept_damage"), true);
    }
    return fields;
}

static void begin_unmapping(const metald_array *array)
{
    Container fields = client_begin(array->client, "array_unmap");
    encode_uint(map_entry(&fields, "id"), array->id);
}

static void free_array(Owned *owned)
{
    metald_array *array = (metald_array *)owned;
    bool is_mapped = array->mapping.data != NULL;
    mapping_close(&array->mapping);
    if (!array->name || is_mapped) {
        Container fields = client_begin(array->client, "array_free");
        encode_uint(map_entry(&fields, "id"), array->id);
        client_send_and_forget(array->client);
    }
    free(array->name);
}

metald_array *array_create_handle(metald_client *client)
{
    metald_array *array = client_new_owned(client, sizeof *array, free_array, false);
    if (array) {
        array->client = client;
    }
    return array;
}

/* Maps the memory that the client's last call was answered with. */
static bool map_answer(metald_array *array)
{
    Exchange *answer = &array->client->last_call;
    Error error = {0};
    exchange_map(answer, array->size, &array->mapping, &error);
    client_abandon(array->client, answer);
    return report(&error) == METALD_OK;
}

static const Object *request_array(metald_client *client, bool is_shared, metald_dtype dtype,
                                   const metald_shape *given)
{
    Shape shape;
    Error error = {0};
    if (!client || !shape_from_public(dtype, given, &shape, &error)) {
        if (report(&error) == METALD_OK) {
            report_null("client");
        }
        return NULL;
    }
    Container fields = client_begin(client, "array_new");
    encode_string(map_entry(&fields, "kind"), is_shared ? "shared" : "resident");
    encode_string(map_entry(&fields, "dtype"), dtype_name((Dtype)dtype));
    encode_shape(map_entry(&fields, "shape"), &shape);
    encode_string(map_entry(&fields, "device"), client->device);
    return client_call(client);
}

static metald_array *create(metald_client *client, bool is_shared, metald_dtype dtype,
                            const metald_shape *shape)
{
    const Object *result = request_array(client, is_shared, dtype, shape);
    if (!result && client && metald_error() == METALD_LIMIT_EXCEEDED && carriers_give_way(client)) {
        result = request_array(client, is_shared, dtype, shape);
    }
    metald_array *array = result ? array_create_handle(client) : NULL;
    if (!array) {
        return NULL;
    }
    array->dtype = (Dtype)dtype;
    shape_from_public(dtype, shape, &array->shape, &(Error){0});
    array->id = object_uint(object_get(result, "id"));
    array->size = object_uint(object_get(result, "size"));
    array->is_shared = is_shared;
    if (is_shared && !map_answer(array)) {
        metald_array_free(array);
        return NULL;
    }
    if (is_shared) {
        mapping_prefer_huge_pages(&array->mapping, array->size);
    }
    return array;
}

metald_array *metald_array_shared(metald_client *client, metald_dtype dtype, metald_shape shape)
{
    return create(client, true, dtype, &shape);
}

metald_array *metald_array_resident(metald_client *client, metald_dtype dtype, metald_shape shape)
{
    return create(client, false, dtype, &shape);
}

void metald_array_free(metald_array *array)
{
    if (array) {
        client_free_owned(array->client, &array->owned);
    }
}

size_t metald_array_size(const metald_array *array)
{
    return array ? array->size : 0;
}

metald_dtype metald_array_dtype(const metald_array *array)
{
    return array ? (metald_dtype)array->dtype : METALD_RAW;
}

metald_shape metald_array_shape(const metald_array *array)
{
    metald_shape shape = {.rank = array ? array->shape.rank : 0};
    for (size_t axis = 0; axis < shape.rank; axis++) {
        shape.extents[axis] = array->shape.extents[axis];
    }
    return shape;
}

void metald_array_accept_damage(metald_array *array)
{
    if (array) {
        array->accepts_damage = true;
    }
}

void *metald_array_data(metald_array *array)
{
    if (!array) {
        report_null("array");
    } else if (!array->mapping.data) {
        report_new(ERROR_BAD_REQUEST,
                   "a resident array's memory is visible only while it is mapped");
    }
    return array ? array->mapping.data : NULL;
}

void *metald_array_map(metald_array *array, bool writable)
{
    if (!array) {
        report_null("array");
        return NULL;
    }
    Container fields = begin_reading(array, "array_map");
    encode_bool(map_entry(&fields, "writable"), writable);
    const Object *result = client_call(array->client);
    if (!result) {
        return NULL;
    }
    mapping_close(&array->mapping);
    array_learn(array, result);
    array->id = object_uint(object_get(result, "id"));
    if (!map_answer(array)) {
        begin_unmapping(array);
        client_send_and_forget(array->client);
    }
    return array->mapping.data;
}

metald_status metald_array_unmap(metald_array *array)
{
    if (!array) {
        return report_null("array");
    }
    if (!array->is_shared) {
        mapping_close(&array->mapping);
    }
    begin_unmapping(array);
    return client_call(array->client) ? METALD_OK : metald_error();
}

/* Before the first part, so that a copy that does not fit changes nothing. */
static metald_status check_range(const metald_array *array, size_t offset, const void *data,
                                 size_t size)
{
    if (!array || (!data && size > 0)) {
        return report_null(array ? "data" : "array");
    }
    if (!array->name && (offset > array->size || size > array->size - offset)) {
        return report_new(ERROR_BAD_ARGUMENT,
                          "%zu bytes at offset %zu are not inside the array, which has %zu", size,
                          offset, array->size);
    }
    return METALD_OK;
}

metald_status metald_array_write(metald_array *array, size_t offset, const void *data, size_t size)
{
    metald_status status = check_range(array, offset, data, size);
    for (size_t done = 0; status == METALD_OK && done < size; done += part_size_of(array, size)) {
        Container fields = begin_for(array, "array_write");
        encode_uint(map_entry(&fields, "offset"), offset + done);
        encode_bytes(map_entry(&fields, "data"), (const char *)data + done,
                     part_size_of(array, size - done));
        status = client_call(array->client) ? METALD_OK : metald_error();
    }
    return status;
}

metald_status metald_array_read(metald_array *array, size_t offset, void *data, size_t size)
{
    metald_status status = check_range(array, offset, data, size);
    for (size_t done = 0; status == METALD_OK && done < size; done += part_size_of(array, size)) {
        Container fields = begin_reading(array, "array_read");
        encode_uint(map_entry(&fields, "offset"), offset + done);
        encode_uint(map_entry(&fields, "size"), part_size_of(array, size - done));
        const Object *result = client_call(array->client);
        array_learn(array, result);
        Text part = object_text(object_get(result, "data"));
        memcpy((char *)data + done, part.data, smaller(part.size, size - done));
        status = result ? METALD_OK : metald_error();
    }
    return status;
}
