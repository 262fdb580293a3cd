#include "daemon/binding/describe.h"

#include "daemon/binding/element.h"

static bool is_resource(const Parameter *parameter)
{
    return parameter->kind >= PARAMETER_TEXTURE;
}

static void append_type(const Signature *signature, const Parameter *parameter, Buffer *out)
{
    const Type *type = parameter_type(signature, parameter);
    if (parameter->kind == PARAMETER_TEXTURE) {
        texture_append_type(parameter->texture, type, parameter->flags, out);
    } else if (parameter_is_several(parameter->kind)) {
        buffer_printf(out, "array<%s, %u>", type_leaf(type)->name, type->count);
    } else {
        buffer_append_text(out, parameter->kind == PARAMETER_SAMPLER ? "sampler" : type->name);
    }
}

static void append_declaration(const Signature *signature, const Parameter *parameter, Buffer *out)
{
    if (is_resource(parameter)) {
        append_type(signature, parameter, out);
        buffer_printf(out, " %s", parameter->name);
        return;
    }
    const char *qualifier = parameter->kind == PARAMETER_THREADGROUP ? "threadgroup "
                            : parameter->flags & PARAMETER_WRITABLE  ? ""
                                                                     : "const ";
    buffer_printf(out, "%s%s %c%s", qualifier, parameter_type(signature, parameter)->name,
                  parameter->flags & PARAMETER_REFERENCE ? '&' : '*', parameter->name);
}

void describe_signature(Text kernel, const Signature *signature, Buffer *out)
{
    buffer_printf(out, "%.*s(", TEXT_ARGS(kernel));
    const char *separator = "";
    for (size_t index = 0; index < signature->parameter_count; index++) {
        if (!(signature->parameters[index].flags & PARAMETER_DISABLED)) {
            buffer_append_text(out, separator);
            append_declaration(signature, &signature->parameters[index], out);
            separator = ", ";
        }
    }
    buffer_append_text(out, ")");
}

/* Not "shape" and "dtype", by which clients know a typed array. */
static void describe_contents(const Type *type, Container *map)
{
    Shape shape = {0};
    if (type_append_axes(type, &shape)) {
        encode_shape(map_entry(map, "axes"), &shape);
    }
    if (type_leaf(type)->kind == TYPE_SCALAR) {
        encode_string(map_entry(map, "scalar"), dtype_name(type_leaf(type)->dtype));
    }
}

/* A flat list with paths such as "items[0].mass", which no depth of nesting makes too deep. */
static void list_members(const Type *type, uint32_t offset, Buffer *path, Container *members)
{
    size_t stem = path->size;
    if (type->kind == TYPE_ARRAY) {
        buffer_append_text(path, stem > 0 ? "[0]" : "");
        list_members(type_first_child(type), offset, path, members);
    }
    for (const Type *member = type_first_child(type);
         type->kind == TYPE_STRUCT && member < type_next_sibling(type);
         member = type_next_sibling(member)) {
        buffer_truncate(path, stem);
        buffer_printf(path, "%s%s", stem > 0 ? "." : "", member->member);
        Container map = encode_map(list_entry(members));
        encode_string(map_entry(&map, "name"), buffer_text(path));
        encode_string(map_entry(&map, "type"), member->name);
        encode_uint(map_entry(&map, "offset"), offset + member->offset);
        encode_uint(map_entry(&map, "size"), member->size);
        const Type *next = type_next_sibling(member);
        uint32_t end = next < type_next_sibling(type) ? next->offset : type->size;
        encode_uint(map_entry(&map, "padding"), end - smaller(end, member->offset + member->size));
        describe_contents(member, &map);
        list_members(member, offset + member->offset, path, members);
    }
}

void describe_members(const Type *type, Container *map)
{
    encode_uint(map_entry(map, "size"), type->size);
    Container members = encode_list(map_entry(map, "members"));
    Buffer path = {0};
    list_members(type, 0, &path, &members);
    buffer_free(&path);
    if (type_leaf(type)->kind == TYPE_STRUCT && element_can_be(type)) {
        element_encode(type, map_entry(map, "layout"));
    }
}

static void describe_parameter(const Signature *signature, const Parameter *parameter, Buffer *out)
{
    const Type *type = parameter_type(signature, parameter);
    Container map = encode_map(out);
    encode_string(map_entry(&map, "name"), parameter->name);
    encode_string(map_entry(&map, "kind"), parameter_kind_name(parameter->kind));
    encode_uint(map_entry(&map, "index"), parameter->index);
    Buffer name = {0};
    append_type(signature, parameter, &name);
    encode_string(map_entry(&map, "type"), buffer_text(&name));
    buffer_free(&name);
    encode_bool(map_entry(&map, "readable"), !(parameter->flags & PARAMETER_WRITE_ONLY));
    encode_bool(map_entry(&map, "writable"),
                (parameter->flags & PARAMETER_WRITABLE) ||
                    (parameter->kind == PARAMETER_TEXTURES && type_leaf(type)->is_writable));
    encode_bool(map_entry(&map, "reference"), parameter->flags & PARAMETER_REFERENCE);
    encode_bool(map_entry(&map, "enabled"), !(parameter->flags & PARAMETER_DISABLED));
    encode_uint(map_entry(&map, "alignment"), type->alignment);
    describe_contents(type, &map);
    describe_members(type, &map);
    if (type_leaf(type)->kind == TYPE_STRUCT && type_contains(type, TYPE_POINTER) &&
        !type_contains(type, TYPE_OPAQUE)) {
        element_encode(type, map_entry(&map, "layout_with_pointers"));
    }
}

void describe_kernel(Text kernel, const Signature *signature, Container *map)
{
    Buffer text = {0};
    describe_signature(kernel, signature, &text);
    encode_text(map_entry(map, "name"), kernel);
    encode_string(map_entry(map, "signature"), buffer_text(&text));
    encode_uint(map_entry(map, "max_group_size"), signature->max_group_size);
    encode_bool(map_entry(map, "uses_threadgroup_memory"), signature->uses_threadgroup_memory);
    encode_string(map_entry(map, "missing_constants"), buffer_text(&signature->missing_constants));
    Container parameters = encode_list(map_entry(map, "parameters"));
    for (size_t index = 0; index < signature->parameter_count; index++) {
        if (!(signature->parameters[index].flags & PARAMETER_LOG)) {
            describe_parameter(signature, &signature->parameters[index], list_entry(&parameters));
        }
    }
    buffer_free(&text);
}
