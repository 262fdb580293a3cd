#include "daemon/binding/value.h"

#include "daemon/backends/signature.h"
#include "daemon/support/memory.h"

static bool read_zeros(Value *value, const Object *object, Error *error)
{
    static const Field fields[] = {
        {"kind", FIELD_TEXT}, {"shape", FIELD_LIST | FIELD_REQUIRED}, {"dtype", FIELD_TEXT}, {0}};
    value->kind = VALUE_ZEROS;
    value->has_dtype = object_get(object, "dtype") != NULL;
    return fields_check(object, fields, error) &&
           (!value->has_dtype || decode_dtype(object_get(object, "dtype"), &value->dtype, error)) &&
           decode_shape(object_get(object, "shape"), value->dtype, &value->shape, error);
}

static bool read_array(Value *value, const Object *object, const Owner *owner, Error *error)
{
    static const Field fields[] = {
        {"kind", FIELD_TEXT}, {"id", FIELD_UINT | FIELD_REQUIRED}, {"raw", FIELD_BOOL}, {0}};
    Array *array = fields_check(object, fields, error)
                       ? owner_find_array(owner, object_uint(object_get(object, "id")), error)
                       : NULL;
    if (!array) {
        return false;
    }
    *value = (Value){VALUE_ARRAY,   value->name,  true,
                     array->dtype,  array->shape, object_is_true(object_get(object, "raw")),
                     .array = array};
    return !array->mirror || FAIL(error, ERROR_BAD_ARGUMENT, "the array is mapped; unmap it first");
}

static bool read_data(Value *value, const Object *object, Error *error)
{
    TypedArray typed = {DTYPE_RAW, {1, {object_text(object).size}}, object_text(object)};
    if (!object_is(object, MSGPACK_OBJECT_BIN) && !decode_typed_array(object, &typed, error)) {
        return false;
    }
    *value =
        (Value){VALUE_DATA, value->name, true, typed.dtype, typed.shape, .data = typed.bytes.data};
    return true;
}

static bool read_value(Value *value, const Object *object, const Owner *owner, Error *error)
{
    const Object *kind = object_get(object, "kind");
    Number number;
    if (object_is(kind, MSGPACK_OBJECT_STR)) {
        if (text_is(object_text(kind), "zeros")) {
            return read_zeros(value, object, error);
        }
        if (text_is(object_text(kind), "array")) {
            return read_array(value, object, owner, error);
        }
        return FAIL(error, ERROR_BAD_ARGUMENT, "unknown kind '%.*s'; the kinds are zeros, array",
                    TEXT_ARGS(object_text(kind)));
    }
    if (object_is(object, MSGPACK_OBJECT_BIN) || object_is_typed_array(object)) {
        return read_data(value, object, error);
    }
    if (!object_number(object, &number) && !object_is(object, MSGPACK_OBJECT_ARRAY) &&
        !object_is(object, MSGPACK_OBJECT_MAP)) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "expected numbers, an array or a map, but got %s",
                    object_description(object));
    }
    value->literal = object;
    return literal_shape(object, &value->shape, error);
}

bool values_read(Values *values, const Object *arguments, const Owner *owner, Error *error)
{
    bool are_named = object_is(arguments, MSGPACK_OBJECT_MAP);
    if (values->count + object_count(arguments) > (size_t)MAX_PARAMETERS) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "no kernel takes more than %d arguments",
                    MAX_PARAMETERS);
    }
    for (size_t index = 0; index < object_count(arguments); index++) {
        Value *value = APPEND(values->items, values->count);
        value->name = object_text(are_named ? &arguments->via.map.ptr[index].key : NULL);
        if (are_named && value->name.size == 0) {
            return FAIL(error, ERROR_BAD_REQUEST, "a map of arguments has their names as its keys");
        }
        if (!read_value(
                value, are_named ? &arguments->via.map.ptr[index].val : object_at(arguments, index),
                owner, error)) {
            if (are_named) {
                error_prefix(error, "'%.*s': ", TEXT_ARGS(value->name));
            } else {
                error_prefix(error, "argument %zu: ", index + 1);
            }
            values->count--;
            return false;
        }
        value->as_raw |= value->has_dtype && value->dtype == DTYPE_RAW;
    }
    return true;
}

bool literal_shape(const Object *literal, Shape *shape, Error *error)
{
    for (shape->rank = 0; object_is(literal, MSGPACK_OBJECT_ARRAY);
         literal = object_at(literal, 0)) {
        if (shape->rank == MAX_RANK) {
            return FAIL(error, ERROR_BAD_ARGUMENT, "the lists nest deeper than %d levels",
                        MAX_RANK);
        }
        shape->extents[shape->rank++] = object_count(literal);
    }
    uint64_t bytes;
    return shape_bytes(shape, 1, &bytes) || FAIL(error, ERROR_BAD_ARGUMENT, "the lists are ragged");
}

/* `so_far` only ever widens, and starts as DTYPE_RAW. */
static Dtype widest_dtype(const Object *literal, Dtype so_far)
{
    Number number;
    if (object_number(literal, &number)) {
        char ignored[sizeof(int64_t)];
        Dtype needed = number.class == CLASS_FLOAT  ? DTYPE_FLOAT32
                       : number.class == CLASS_BOOL ? DTYPE_BOOL
                                                    : DTYPE_INT32;
        if (needed == DTYPE_INT32 && number_store(number, needed, ignored) != CONVERSION_EXACT) {
            needed = number_store(number, DTYPE_INT64, ignored) == CONVERSION_EXACT ? DTYPE_INT64
                                                                                    : DTYPE_UINT64;
        }
        return needed > so_far ? needed : so_far;
    }
    for (size_t index = 0; object_at(literal, index) && so_far != DTYPE_FLOAT32; index++) {
        so_far = widest_dtype(object_at(literal, index), so_far);
    }
    return so_far;
}

Dtype value_natural_dtype(const Value *value)
{
    if (value->has_dtype) {
        return value->dtype;
    }
    Dtype widest = widest_dtype(value->literal, DTYPE_RAW);
    return widest == DTYPE_RAW ? DTYPE_FLOAT32 : widest;
}

void value_describe(const Value *value, Buffer *out)
{
    if (value->kind == VALUE_LITERAL && value->shape.rank == 0) {
        buffer_append_text(out, object_description(value->literal));
        return;
    }
    if (value->array) {
        buffer_append_text(out, value->array->kind == ARRAY_SHARED ? "shared " : "resident ");
    }
    const char *what = value->has_dtype             ? dtype_name(value->dtype)
                       : value->kind == VALUE_ZEROS ? "zeros"
                                                    : "a list";
    buffer_printf(out, "%s of shape %s", what, shape_text(&value->shape).text);
}
