#include "client/cli/bindings/model.h"

#include <ctype.h>
#include <stdlib.h>

static void set_spans(Node *nodes, size_t count)
{
    for (size_t index = count; index-- > 0;) {
        Node *node = &nodes[index];
        uint64_t parts = node->kind >= NODE_STRUCT ? node->count : node->kind != NODE_SCALAR;
        for (node->span = 1; parts > 0 && index + node->span < count; parts--) {
            node->span += node[node->span].span;
        }
    }
}

static Node *read_layout(const Object *layout)
{
    static const char *const kinds[] = {"scalar", "vector", "matrix", "array", "struct", "pointer"};
    Node *nodes = calloc(object_count(layout) + 1, sizeof *nodes);
    for (size_t index = 0; nodes && index < object_count(layout); index++) {
        const Object *map = object_at(layout, index);
        Node *node = &nodes[index];
        *node = (Node){.name = object_get_text(map, "type"),
                       .member = object_get_text(map, "member"),
                       .offset = object_get_uint(map, "offset"),
                       .size = object_get_uint(map, "size"),
                       .count = object_get_uint(map, "count"),
                       .is_writable = object_is_true(object_get(map, "writable"))};
        while (node->kind < NODE_OTHER &&
               !text_is(object_get_text(map, "kind"), kinds[node->kind])) {
            node->kind++;
        }
        dtype_from_name(object_get_text(map, "scalar"), &node->dtype);
    }
    set_spans(nodes, nodes ? object_count(layout) : 0);
    return nodes;
}

static size_t count_subscripts(Text type)
{
    size_t count = 0;
    for (size_t index = 0; index < type.size; index++) {
        count += type.data[index] == '[';
    }
    return count;
}

/* Only structs come with a layout. Of an array such as float3[8], this is the element. */
static Node *read_numbers(const Object *parameter, Dtype dtype)
{
    Text name = object_get_text(parameter, "type");
    const Object *axes = object_get(parameter, "axes");
    size_t first = smaller(count_subscripts(name), object_count(axes));
    size_t rank = object_count(axes) - first;
    uint64_t size = object_get_uint(parameter, "size");
    Node *nodes = calloc(rank + 1, sizeof *nodes);
    if (!nodes) {
        return NULL;
    }
    for (size_t axis = 0; axis < object_count(axes); axis++) {
        uint64_t count = object_uint(object_at(axes, axis));
        if (axis >= first) {
            NodeKind kind = axis + 1 < object_count(axes) ? NODE_MATRIX : NODE_VECTOR;
            nodes[axis - first] = (Node){kind, name, .size = size, .count = count};
        }
        size /= count ? count : 1;
    }
    nodes[rank] = (Node){NODE_SCALAR, name, .size = dtype_size(dtype), .dtype = dtype};
    set_spans(nodes, rank + 1);
    return nodes;
}

static bool have_one_layout(const Node *left, const Node *right)
{
    bool is_same = left->span == right->span;
    for (size_t index = 0; is_same && index < left->span; index++) {
        const Node *one = &left[index];
        const Node *other = &right[index];
        is_same = one->kind == other->kind && one->size == other->size &&
                  one->dtype == other->dtype && text_equal(one->name, other->name) &&
                  (index == 0 ||
                   (one->offset == other->offset && text_equal(one->member, other->member)));
    }
    return is_same;
}

static bool add_struct(Model *model, Node *node)
{
    for (size_t index = 0; index < model->struct_count; index++) {
        if (have_one_layout(model->structs[index], node)) {
            return true;
        }
        node->homonyms += text_equal(model->structs[index]->name, node->name);
    }
    const Node **grown =
        (const Node **)realloc((void *)model->structs, (model->struct_count + 1) * sizeof *grown);
    if (grown) {
        model->structs = grown;
        grown[model->struct_count++] = node;
    }
    return grown != NULL;
}

static bool read_parameter(Model *model, const Object *map, Parameter *parameter)
{
    Text kind = object_get_text(map, "kind");
    Text type = object_get_text(map, "type");
    *parameter = (Parameter){.name = object_get_text(map, "name"),
                             .is_threadgroup = text_is(kind, "threadgroup"),
                             .is_texture = text_is(kind, "texture"),
                             .is_writable = object_is_true(object_get(map, "writable")),
                             .is_single = object_is_true(object_get(map, "reference")) &&
                                          count_subscripts(type) == 0};
    const Object *layout = object_get(map, "layout");
    Dtype dtype = DTYPE_RAW;
    bool is_numbers = dtype_from_name(object_get_text(map, "scalar"), &dtype);
    const Object *with_pointers = object_get(map, "layout_with_pointers");
    if (!text_is(kind, "buffer") || !(is_numbers || layout || with_pointers)) {
        return true;
    }
    Node *nodes =
        is_numbers ? read_numbers(map, dtype) : read_layout(layout ? layout : with_pointers);
    *(with_pointers ? &parameter->holder : &parameter->element) = nodes;
    bool is_read = nodes != NULL;
    /* Backwards, since a struct's parts follow it. */
    for (size_t index = is_read ? nodes->span : 0; is_read && index-- > 0;) {
        is_read = nodes[index].kind != NODE_STRUCT || add_struct(model, &nodes[index]);
    }
    return is_read;
}

static bool read_kernel(Model *model, const Object *map, Kernel *kernel)
{
    const Object *parameters = object_get(map, "parameters");
    *kernel = (Kernel){object_get_text(map, "name"), object_get_text(map, "signature"),
                       calloc(object_count(parameters) + 1, sizeof(Parameter))};
    bool is_read = kernel->parameters != NULL;
    for (size_t index = 0; is_read && index < object_count(parameters); index++) {
        const Object *parameter = object_at(parameters, index);
        is_read = !object_is_true(object_get(parameter, "enabled")) ||
                  read_parameter(model, parameter, &kernel->parameters[kernel->parameter_count++]);
    }
    return is_read;
}

bool model_read(Model *model, const Object *kernels)
{
    model->kernels = calloc(object_count(kernels) + 1, sizeof(Kernel));
    bool is_read = model->kernels != NULL;
    for (size_t index = 0; is_read && index < object_count(kernels); index++) {
        const Object *kernel = object_at(kernels, index);
        is_read = object_get(kernel, "error") ||
                  read_kernel(model, kernel, &model->kernels[model->kernel_count++]);
    }
    return is_read;
}

void model_free(Model *model)
{
    for (size_t kernel = 0; kernel < model->kernel_count; kernel++) {
        for (size_t index = 0; index < model->kernels[kernel].parameter_count; index++) {
            free(model->kernels[kernel].parameters[index].element);
            free(model->kernels[kernel].parameters[index].holder);
        }
        free(model->kernels[kernel].parameters);
    }
    free(model->kernels);
    free((void *)model->structs);
}

bool node_is_plain(const Node *node)
{
    bool is_plain = true;
    for (const Node *part = node; part < node_after(node); part++) {
        is_plain &= part->kind <= NODE_STRUCT;
    }
    return is_plain;
}

bool node_is_packed(const Node *node)
{
    return node->kind == NODE_VECTOR && (text_starts_with(node->name, "packed_") ||
                                         (node->count == 3 && node->size == 3 * node[1].size));
}

void write_identifier(Buffer *out, Text name, const char *reserved)
{
    if (name.size == 0 || isdigit((unsigned char)name.data[0])) {
        buffer_append_text(out, "metal");
    }
    for (size_t index = 0; index < name.size; index++) {
        buffer_append(out, is_identifier_character(name.data[index]) ? &name.data[index] : "_", 1);
    }
    buffer_append_text(out, text_is_one_of(name, reserved) ? "_" : "");
}

void write_struct_name(Buffer *out, const Node *node, const char *reserved)
{
    write_identifier(out, node->name, reserved);
    if (node->homonyms > 0) {
        buffer_printf(out, "_%zu", node->homonyms + 1);
    }
}
