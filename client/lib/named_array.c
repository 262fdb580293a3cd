/* Resident arrays that every client can use. */
#include "client/lib/array.h"
#include "client/lib/copy.h"

#include <stdlib.h>

/* More goes through shared memory. */
#define LARGEST_INLINE (256 * MIB)

static bool check_given(const metald_client *client, const char *name)
{
    if (!client || !name) {
        report_null(client ? "array's name" : "client");
    }
    return client && name;
}

static metald_array *create_handle(metald_client *client, const char *name, const Object *facts)
{
    char *copy = facts ? strdup(name) : NULL;
    if (facts && !copy) {
        report_no_memory();
    }
    metald_array *array = copy ? array_create_handle(client) : NULL;
    if (!array) {
        free(copy);
        return NULL;
    }
    array->name = copy;
    array_learn(array, facts);
    return array;
}

static void encode_contents(Dtype dtype, const Shape *shape, const void *data, Buffer *out)
{
    if (data) {
        encode_array(out, dtype, shape, data);
    } else {
        encode_zeros(out, dtype, shape);
    }
}

metald_array *metald_array_put(metald_client *client, const char *name, metald_dtype dtype,
                               metald_shape shape, const void *data)
{
    Shape own;
    Error error = {0};
    if (!check_given(client, name) || !shape_from_public(dtype, &shape, &own, &error)) {
        report(&error);
        return NULL;
    }
    size_t size = shape_count(&own) * dtype_size((Dtype)dtype);
    metald_array *carrier = data && size > LARGEST_INLINE
                                ? metald_array_shared(client, METALD_RAW, METALD_SHAPE(size))
                                : NULL;
    Container fields = client_begin(client, "put");
    encode_string(map_entry(&fields, "name"), name);
    encode_string(map_entry(&fields, "device"), client->device);
    if (carrier) {
        copy_in_parallel(metald_array_data(carrier), data, size);
        array_encode_as_data(carrier, (Dtype)dtype, &own, map_entry(&fields, "value"));
    } else {
        encode_contents((Dtype)dtype, &own, data, map_entry(&fields, "value"));
    }
    metald_array *array = create_handle(client, name, client_call(client));
    metald_array_free(carrier);
    return array;
}

/* Reading nothing waits for the job that may still be making it. */
metald_array *metald_array_open(metald_client *client, const char *name)
{
    if (!check_given(client, name)) {
        return NULL;
    }
    Container fields = client_begin(client, "array_read");
    encode_string(map_entry(&fields, "name"), name);
    encode_uint(map_entry(&fields, "size"), 0);
    return create_handle(client, name, client_call(client));
}

metald_status metald_array_remove(metald_client *client, const char *name)
{
    if (!check_given(client, name)) {
        return metald_error();
    }
    Container fields = client_begin(client, "rm");
    encode_string(map_entry(&fields, "name"), name);
    return client_call(client) ? METALD_OK : metald_error();
}
