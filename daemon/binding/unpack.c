#include "daemon/binding/pack.h"

/* Copies the numbers without their padding. Returns the end of what it wrote. */
static char *gather(const Type *type, uint64_t count, const char *source, char *target)
{
    if (type_is_dense(type)) {
        memcpy(target, source, count * type->size);
        return target + count * type->size;
    }
    for (uint64_t index = 0; index < count; index++) {
        target = gather(type_first_child(type), type->count, source + index * type->size, target);
    }
    return target;
}

static void encode_element(const Type *type, const char *source, Buffer *out)
{
    const Type *child = type_first_child(type);
    if (type->kind == TYPE_SCALAR) {
        encode_number(out, number_load(type->dtype, source));
    } else if (type->kind == TYPE_POINTER) {
        encode_nil(out);
    } else if (type->kind == TYPE_STRUCT) {
        encode_map_of(out, type->count);
        for (; child < type_next_sibling(type); child = type_next_sibling(child)) {
            encode_string(out, child->member);
            encode_element(child, source + child->offset, out);
        }
    } else {
        encode_list_of(out, type->count);
        for (size_t index = 0; index < type->count; index++) {
            encode_element(child, source + index * child->size, out);
        }
    }
}

/* Returns the end of what it read. */
static const char *encode_lists(const Layout *layout, size_t axis, const char *source, Buffer *out)
{
    if (axis == layout->elements.rank) {
        encode_element(layout->type, source, out);
        return source + layout->type->size;
    }
    out->failed |= layout->elements.extents[axis] > UINT32_MAX;
    encode_list_of(out, layout->elements.extents[axis]);
    for (uint64_t index = 0; index < layout->elements.extents[axis] && !out->failed; index++) {
        source = encode_lists(layout, axis + 1, source, out);
    }
    return source;
}

void unpack_value(const Layout *layout, const char *source, Buffer *out)
{
    if (layout->form == FORM_RAW) {
        encode_bytes(out, source, layout->size);
    } else if (layout->form == FORM_STRUCTS) {
        encode_lists(layout, 0, source, out);
    } else {
        char *room = encode_array_room(out, type_leaf(layout->type)->dtype, &layout->shape);
        if (room) {
            gather(layout->type, shape_count(&layout->elements), source, room);
        }
    }
}

void unpack_type(const Type *type, Buffer *out)
{
    const Type *child = type_first_child(type);
    if (type->kind == TYPE_STRUCT) {
        encode_map_of(out, type->count);
        for (; child < type_next_sibling(type); child = type_next_sibling(child)) {
            encode_string(out, child->member);
            unpack_type(child, out);
        }
    } else if (type_is_sequence(type)) {
        encode_list_of(out, 2);
        encode_uint(out, type->count);
        unpack_type(child, out);
    } else if (type->kind == TYPE_SCALAR) {
        /* Bare, a member called dtype would make its struct look like a typed array. */
        encode_list_of(out, 1);
        encode_string(out, dtype_name(type->dtype));
    } else {
        encode_nil(out);
    }
}
