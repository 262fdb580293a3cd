/* The commands `put`, `get`, `rm` and `arrays`. */
#include "client/cli/json.h"
#include "client/cli/print.h"
#include "client/cli/result.h"
#include "client/cli/values.h"

#include <stdlib.h>

/* Metal's names are known too. */
static void add_type(Session *session, Container *fields)
{
    const char *name = option_value(&session->options, OPTION_TYPE);
    if (!name) {
        return;
    }
    Dtype dtype = DTYPE_RAW;
    while (dtype < DTYPE_FLOAT64 && strcmp(name, dtype_name(dtype)) != 0 &&
           (dtype == DTYPE_RAW || strcmp(name, dtype_metal_name(dtype)) != 0)) {
        dtype++;
    }
    encode_string(map_entry(fields, "dtype"), dtype < DTYPE_FLOAT64 ? dtype_name(dtype) : name);
}

static const char *without_at(const char *name)
{
    return name + (name[0] == '@');
}

static ShapeText shape_of(const Object *array)
{
    Shape shape;
    Error ignored = {0};
    bool is_known = decode_shape(object_get(array, "shape"), DTYPE_RAW, &shape, &ignored);
    error_clear(&ignored);
    return is_known && object_get(array, "shape") ? shape_text(&shape) : (ShapeText){"-"};
}

bool command_put(Session *session)
{
    Container fields = session_begin(session);
    const char *name = without_at(session->operands.items[0]);
    const char *type = option_value(&session->options, OPTION_TYPE);
    session->takes_floats = !type || text_is_one_of(text_of(type), "float32 float");
    encode_string(map_entry(&fields, "name"), name);
    session_add_device(session, &fields);
    session_add_flag(session, OPTION_ACCEPT_DAMAGE, "accept_damage", &fields);
    add_type(session, &fields);
    const Object *result = value_to_packed(session, session->operands.items[1], text_of(name),
                                           map_entry(&fields, "value"))
                               ? session_call(session, "put")
                               : NULL;
    result_print_warnings(result);
    if (result && session->as_json) {
        json_print(result);
    } else if (result) {
        print_safely(stdout, "@%.*s is %.*s of shape %s, on %.*s\n",
                     TEXT_ARGS(object_text(object_get(result, "name"))),
                     TEXT_ARGS(object_text(object_get(result, "type"))), shape_of(result).text,
                     TEXT_ARGS(object_text(object_get(result, "device"))));
    }
    return result != NULL;
}

static const Object *fetch(Session *session, Destinations *destinations)
{
    const Words *words = &session->options.values[OPTION_OUTPUT];
    Error *error = &session->error;
    Container fields = session_begin(session);
    session_add_flag(session, OPTION_ACCEPT_DAMAGE, "accept_damage", &fields);
    bool is_asked =
        destinations_read(destinations, session) &&
        (!destinations_have_arrays(words) ||
         FAIL(error, ERROR_BAD_ARGUMENT, "to copy an array, use 'metalctl put NEW @OLD'")) &&
        destinations_add_fields(session, &fields) &&
        array_reference_to_packed(session->operands.items[0], &fields, error);
    const Object *result = is_asked ? session_call(session, "get") : NULL;
    if (!result) {
        return NULL;
    }
    msgpack_object_kv entry = {{MSGPACK_OBJECT_STR, .via.str = {strlen("value"), "value"}}};
    entry.val = object_get(result, "value") ? *object_get(result, "value") : entry.val;
    Object outputs = {MSGPACK_OBJECT_MAP, .via.map = {1, &entry}};
    return destinations_write(destinations, &outputs, session) ? result : NULL;
}

bool command_get(Session *session)
{
    Destinations destinations;
    const Object *result = fetch(session, &destinations);
    if (result && destinations.count > 0 && session->as_json) {
        fputs("{\"file\": ", stdout);
        json_write_text(text_of(destinations.items[0].file.path), stdout);
        puts("}");
    } else if (result && session->as_json) {
        json_print(result);
    } else if (result && destinations.count == 0) {
        result_print_value(session, object_get(result, "value"));
    }
    free(destinations.items);
    return !session->error.code;
}

bool command_rm(Session *session)
{
    for (size_t index = 0; index < session->operands.count; index++) {
        Container fields = session_begin(session);
        encode_string(map_entry(&fields, "name"), without_at(session->operands.items[index]));
        if (!session_call(session, "rm")) {
            return false;
        }
    }
    if (session->as_json) {
        json_print(&session->reply.root);
    }
    return true;
}

static void print_arrays(const Object *arrays)
{
    Table table = {.alignments = "lllrllr"};
    table_add_each(&table, "NAME TYPE SHAPE SIZE DEVICE STATE JOBS");
    for (size_t index = 0; index < object_count(arrays); index++) {
        const Object *array = object_at(arrays, index);
        table_add_field(&table, array, "name");
        table_add_field(&table, array, object_get(array, "element") ? "element" : "type");
        table_add(&table, "%s", shape_of(array).text);
        table_add(&table, "%s", size_text(object_uint(object_get(array, "size"))).text);
        table_add_field(&table, array, "device");
        table_add_field(&table, array, "state");
        table_add_field(&table, array, "jobs");
    }
    table_print(&table);
}

bool command_arrays(Session *session)
{
    const Object *arrays = session_call(session, "arrays");
    if (arrays && session->as_json) {
        json_print(arrays);
    } else if (arrays && object_count(arrays) == 0) {
        puts("There are no named arrays; 'metalctl put' makes one.");
    } else if (arrays) {
        print_arrays(arrays);
    }
    return arrays != NULL;
}
