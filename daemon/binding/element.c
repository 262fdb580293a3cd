#include "daemon/binding/element.h"

#include "daemon/kernel/signature.h"
#include "daemon/support/memory.h"

#define MOST_NODES 65536

static const char *const kind_names[] = {[TYPE_SCALAR] = "scalar",
                                         [TYPE_VECTOR] = "vector",
                                         [TYPE_MATRIX] = "matrix",
                                         [TYPE_ARRAY] = "array",
                                         [TYPE_STRUCT] = "struct"};

bool element_can_be(const Type *type)
{
    return !type_contains(type, TYPE_OPAQUE) && !type_contains(type, TYPE_POINTER);
}

Type *element_copy(const Type *type)
{
    size_t size = type->span * sizeof(Type);
    for (uint32_t index = 0; index < type->span; index++) {
        size += strlen(type[index].name) + strlen(type[index].member) + 2;
    }
    Type *copy = allocate(size);
    char *texts = (char *)(copy + type->span);
    for (uint32_t index = 0; index < type->span; index++) {
        copy[index] = type[index];
        copy[index].name = texts;
        copy[index].member = stpcpy(texts, type[index].name) + 1;
        texts = stpcpy(copy[index].member, type[index].member) + 1;
    }
    return copy;
}

static const char *kind_name_of(const Type *type)
{
    if (type->kind == TYPE_POINTER && type->pointee == POINTEE_DATA) {
        return "pointer";
    }
    return type->kind < COUNT_OF(kind_names) ? kind_names[type->kind] : "other";
}

/* A flat list, which no depth of nesting makes too deep for a message. */
void element_encode(const Type *type, Buffer *out)
{
    encode_list_of(out, type->span);
    for (const Type *node = type; node < type_next_sibling(type); node++) {
        Container map = encode_map(out);
        encode_string(map_entry(&map, "kind"), kind_name_of(node));
        encode_string(map_entry(&map, "type"), node->name);
        encode_uint(map_entry(&map, "size"), node->size);
        if (node->kind == TYPE_SCALAR) {
            encode_string(map_entry(&map, "scalar"), dtype_name(node->dtype));
        } else {
            encode_uint(map_entry(&map, "count"), node->count);
        }
        if (node->is_writable) {
            encode_bool(map_entry(&map, "writable"), true);
        }
        if (node > type && (node->member[0] || node->offset > 0)) {
            encode_string(map_entry(&map, "member"), node->member);
            encode_uint(map_entry(&map, "offset"), node->offset);
        }
    }
}

static bool read_node(const Object *map, Signature *nodes, Error *error)
{
    static const Field fields[] = {{"kind", FIELD_TEXT | FIELD_REQUIRED},
                                   {"size", FIELD_UINT | FIELD_REQUIRED},
                                   {"type", FIELD_TEXT},
                                   {"scalar", FIELD_TEXT},
                                   {"count", FIELD_UINT},
                                   {"member", FIELD_TEXT},
                                   {"offset", FIELD_UINT},
                                   {0}};
    if (!object_is(map, MSGPACK_OBJECT_MAP)) {
        return FAIL(error, ERROR_BAD_REQUEST, "it is not a map");
    }
    if (!fields_check(map, fields, error)) {
        return false;
    }
    uint64_t size = object_get_uint(map, "size");
    uint64_t count = object_get_uint(map, "count");
    uint64_t offset = object_get_uint(map, "offset");
    if ((size | count | offset) > UINT32_MAX) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "an element must be under 4 GiB");
    }
    Type type = {.size = (uint32_t)size,
                 .alignment = 1,
                 .count = (uint32_t)count,
                 .offset = (uint32_t)offset};
    while (!text_is(object_text(object_get(map, "kind")), kind_names[type.kind])) {
        if (++type.kind == COUNT_OF(kind_names)) {
            return FAIL(error, ERROR_BAD_ARGUMENT,
                        "its kind is not scalar, vector, matrix, array or struct");
        }
    }
    if (type.kind == TYPE_SCALAR && !decode_dtype(object_get(map, "scalar"), &type.dtype, error)) {
        return false;
    }
    const char *usual =
        type.kind == TYPE_SCALAR ? dtype_metal_name(type.dtype) : kind_names[type.kind];
    const Object *name = object_get(map, "type");
    signature_add_type(nodes, type, name ? object_text(name) : text_of(usual),
                       object_text(object_get(map, "member")));
    return true;
}

static bool is_padded_vector(const Type *type)
{
    return type->kind == TYPE_VECTOR && type->count == 3 &&
           type->size == 4 * type_first_child(type)->size;
}

static bool sequence_is_sound(const Type *type)
{
    const Type *item = type_first_child(type);
    return item->size > 0 && item->offset == 0 &&
           (type->kind != TYPE_VECTOR || (item->kind == TYPE_SCALAR && type->count > 0)) &&
           (type->size == (uint64_t)type->count * item->size || is_padded_vector(type));
}

/* Sets the spans. Returns what is wrong, or NULL. */
static const char *check_tree(Type *type, const Type *end, int depth)
{
    if (type == end || depth > MAX_TYPE_DEPTH) {
        return type == end ? "ends before its last member" : "nests too deeply";
    }
    type->span = 1;
    if (type->kind == TYPE_SCALAR) {
        bool is_sound = type->dtype != DTYPE_RAW && type->size == dtype_size(type->dtype);
        return is_sound ? NULL : "has a scalar whose size is not that of a number of its dtype";
    }
    uint64_t used = 0;
    for (uint32_t index = 0; index < (type->kind == TYPE_STRUCT ? type->count : 1); index++) {
        Type *child = type + type->span;
        const char *fault = check_tree(child, end, depth + 1);
        if (fault || child->offset < used) {
            return fault ? fault : "has members that overlap, or are out of order";
        }
        used = (uint64_t)child->offset + child->size;
        type->span += child->span;
    }
    if (type->kind == TYPE_STRUCT) {
        return used <= type->size ? NULL : "has a member that ends outside its struct";
    }
    return sequence_is_sound(type) ? NULL : "has a vector, matrix or array that its items misfit";
}

static Type *decode_nodes(const Object *list, Error *error)
{
    size_t count = object_count(list);
    if (!object_is(list, MSGPACK_OBJECT_ARRAY) || count == 0 || count > MOST_NODES) {
        error_set(error, ERROR_BAD_ARGUMENT, "a layout is a list of 1 to %d types", MOST_NODES);
        return NULL;
    }
    Signature nodes = {0};
    for (size_t index = 0; index < count; index++) {
        if (!read_node(object_at(list, index), &nodes, error)) {
            error_prefix(error, "type %zu of the layout: ", index + 1);
            signature_free(&nodes);
            return NULL;
        }
    }
    const char *fault = check_tree(nodes.types, nodes.types + count, 0);
    if (!fault && (nodes.types->span < count || nodes.types->size == 0)) {
        fault = nodes.types->size == 0 ? "has no size" : "goes on after its last member";
    }
    if (fault) {
        error_set(error, ERROR_BAD_ARGUMENT, "the layout %s", fault);
    }
    Type *type = fault ? NULL : element_copy(nodes.types);
    signature_free(&nodes);
    return type;
}

/* `axes` is a vector's length, or a matrix's columns and rows. */
static Type *make_sequence(Text name, Dtype dtype, const Shape *axes, bool is_packed)
{
    Type nodes[3];
    Type *vector = &nodes[1];
    uint32_t components = (uint32_t)axes->extents[axes->rank - 1];
    uint32_t columns = (uint32_t)axes->extents[0];
    nodes[2] = *type_of_dtype(dtype);
    nodes[2].name = (char *)dtype_metal_name(dtype);
    Buffer column_name = {0};
    buffer_printf(&column_name, "%s%s%u", is_packed ? "packed_" : "", nodes[2].name, components);
    *vector = (Type){TYPE_VECTOR,
                     .size = (components == 3 && !is_packed ? 4 : components) * nodes[2].size,
                     .count = components,
                     .span = 2,
                     .name = (char *)buffer_text(&column_name),
                     .member = ""};
    nodes[0] = (Type){TYPE_MATRIX, .size = columns * vector->size, .count = columns,
                      .span = 3,   .name = copy_text(name),        .member = ""};
    Type *type = element_copy(axes->rank == 1 ? vector : nodes);
    free(nodes[0].name);
    buffer_free(&column_name);
    return type;
}

static bool are_axes(Text text, Shape *axes)
{
    return (text.size == 1 || (text.size == 3 && text.data[1] == 'x')) &&
           strchr("234", text.data[0]) && strchr("234", text.data[text.size - 1]) &&
           shape_from_text(text, axes);
}

static Type *decode_name(Text name, Error *error)
{
    bool is_packed = text_starts_with(name, "packed_");
    Text rest = text_from(name, is_packed ? strlen("packed_") : 0);
    for (Dtype dtype = DTYPE_BOOL; dtype < DTYPE_FLOAT64; dtype++) {
        const char *scalar = dtype_metal_name(dtype);
        Shape axes;
        if (text_is(name, scalar)) {
            return element_copy(type_of_dtype(dtype));
        }
        if (text_starts_with(rest, scalar) && are_axes(text_from(rest, strlen(scalar)), &axes) &&
            (axes.rank == 1 || (!is_packed && dtype_class(dtype) == CLASS_FLOAT))) {
            return make_sequence(name, dtype, &axes, is_packed);
        }
    }
    error_set(error, ERROR_BAD_ARGUMENT,
              "unknown type '%.*s'; give a dtype such as int32, or Metal's name for a scalar, a "
              "vector or a matrix, such as half, float3 or float3x3",
              TEXT_ARGS(name));
    return NULL;
}

Type *element_decode(const Object *object, Error *error)
{
    return object_is(object, MSGPACK_OBJECT_STR) ? decode_name(object_text(object), error)
                                                 : decode_nodes(object, error);
}

static bool has_member(const Type *type, const char *name)
{
    const Type *member = type_first_child(type);
    while (member < type_next_sibling(type) && strcmp(member->member, name) != 0) {
        member = type_next_sibling(member);
    }
    return member < type_next_sibling(type);
}

static bool numbers_match(const Type *held, const Type *wanted);

/* Two structs may call a member differently, but one name in two places is a mix-up. */
static bool members_match(const Type *held, const Type *wanted)
{
    bool match = held->count == wanted->count;
    for (const Type *own = type_first_child(held), *other = type_first_child(wanted);
         match && own < type_next_sibling(held);
         own = type_next_sibling(own), other = type_next_sibling(other)) {
        match = own->offset == other->offset && numbers_match(own, other) &&
                (strcmp(own->member, other->member) == 0 ||
                 !(has_member(wanted, own->member) || has_member(held, other->member)));
    }
    return match;
}

/* NumPy has only arrays, and can give a column of three its padding only as a fourth number. */
static bool numbers_match(const Type *held, const Type *wanted)
{
    if (type_is_sequence(held) && type_is_sequence(wanted)) {
        bool shows_padding =
            held->kind == TYPE_ARRAY && held->count == 4 && is_padded_vector(wanted);
        return (held->count == wanted->count || shows_padding) &&
               type_first_child(held)->size == type_first_child(wanted)->size &&
               numbers_match(type_first_child(held), type_first_child(wanted));
    }
    return held->kind == wanted->kind && held->dtype == wanted->dtype &&
           (held->kind != TYPE_STRUCT || members_match(held, wanted));
}

bool element_matches(const Type *held, const Type *wanted)
{
    return held->size == wanted->size && numbers_match(held, wanted);
}

bool element_allocate(Array *array, Pool *pool, const Type *type, const Shape *elements,
                      Error *error)
{
    Shape shape = *elements;
    uint64_t size;
    if (!type_append_axes(type, &shape) || (!type_is_dense(type) && elements->rank == MAX_RANK) ||
        !shape_bytes(elements, type->size, &size)) {
        return FAIL(error, ERROR_BAD_ARGUMENT,
                    "an array of %s with the shape %s is too large, or has too many axes",
                    type->name, shape_text(elements).text);
    }
    if (type_is_dense(type)) {
        return array_allocate(array, pool, type_leaf(type)->dtype, &shape, error);
    }
    shape = *elements;
    shape.extents[shape.rank++] = type->size;
    if (!array_allocate(array, pool, DTYPE_RAW, &shape, error)) {
        return false;
    }
    array->element = element_copy(type);
    return true;
}
