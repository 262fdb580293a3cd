#include "client/cli/bindings/writers.h"

#include <inttypes.h>

/* C's keywords that Metal lacks, and the names that the written code needs itself. */
#define RESERVED "restrict typeof library job"

/* C has no floats of two bytes, so those are their bits. */
static const char *const scalar_names[DTYPE_COUNT] = {
    [DTYPE_BOOL] = "bool",        [DTYPE_INT8] = "int8_t",       [DTYPE_UINT8] = "uint8_t",
    [DTYPE_INT16] = "int16_t",    [DTYPE_UINT16] = "uint16_t",   [DTYPE_INT32] = "int32_t",
    [DTYPE_UINT32] = "uint32_t",  [DTYPE_INT64] = "int64_t",     [DTYPE_UINT64] = "uint64_t",
    [DTYPE_FLOAT16] = "uint16_t", [DTYPE_BFLOAT16] = "uint16_t", [DTYPE_FLOAT32] = "float",
    [DTYPE_FLOAT64] = "double",   [DTYPE_RAW] = "uint8_t"};

static void write_string(Buffer *out, Text text)
{
    buffer_append_text(out, "\"");
    for (size_t index = 0; index < text.size; index++) {
        unsigned char byte = (unsigned char)text.data[index];
        if (byte == '\n') {
            buffer_append_text(out, index + 1 < text.size ? "\\n\"\n        \"" : "\\n");
        } else if (byte < ' ' || byte > '~') {
            buffer_printf(out, "\\%03o", byte);
        } else {
            buffer_printf(out, "%s%c", strchr("\"\\?", byte) ? "\\" : "", byte);
        }
    }
    buffer_append_text(out, "\"");
}

static const Node *leaf_of(const Node *node)
{
    while (node->kind != NODE_SCALAR && node->kind != NODE_STRUCT) {
        node++;
    }
    return node;
}

static void write_leaf_type(Buffer *out, const Node *node)
{
    node = leaf_of(node);
    if (node->kind == NODE_SCALAR) {
        buffer_append_text(out, scalar_names[node->dtype]);
    } else {
        write_struct_name(out, node, RESERVED);
    }
}

/* Vectors and matrices are arrays, and a float3 has its padding as a fourth item. */
static void write_subscripts(Buffer *out, const Node *node)
{
    for (; node != leaf_of(node); node++) {
        buffer_printf(out, "[%" PRIu64 "]", node->size / (node[1].size ? node[1].size : 1));
    }
}

static void write_padding(Buffer *out, uint64_t offset, uint64_t end)
{
    if (offset < end) {
        buffer_printf(out, "    uint8_t padding_%" PRIu64 "[%" PRIu64 "];\n", offset, end - offset);
    }
}

static void write_struct(Buffer *out, const Node *node)
{
    Buffer named = {0};
    write_struct_name(&named, node, RESERVED);
    const char *name = buffer_text(&named);
    uint64_t end = 0;
    buffer_printf(out, "\ntypedef struct %s {\n", name);
    for (const Node *member = node + 1; member < node_after(node); member = node_after(member)) {
        write_padding(out, end, member->offset);
        buffer_append_text(out, "    ");
        write_leaf_type(out, member);
        buffer_append_text(out, " ");
        write_identifier(out, member->member, RESERVED);
        write_subscripts(out, member);
        buffer_append_text(out, ";\n");
        end = member->offset + member->size;
    }
    write_padding(out, end, node->size);
    buffer_printf(out, "} %s;\n\nstatic_assert(sizeof(%s) == %" PRIu64 ", \"Metal's size\");\n",
                  name, name, node->size);
    for (const Node *member = node + 1; member < node_after(node); member = node_after(member)) {
        buffer_printf(out, "static_assert(offsetof(%s, ", name);
        write_identifier(out, member->member, RESERVED);
        buffer_printf(out, ") == %" PRIu64 ", \"Metal's offset\");\n", member->offset);
    }
    out->failed |= named.failed;
    buffer_free(&named);
}

/* A job copies such a number. An int64_t cannot carry every uint64_t. */
static bool goes_by_value(const Parameter *parameter)
{
    return parameter->is_single && !parameter->is_writable &&
           parameter->element->kind == NODE_SCALAR && parameter->element->dtype != DTYPE_UINT64;
}

static void write_parameter(Buffer *out, const Parameter *parameter, const char *name)
{
    const Node *element = parameter->element;
    if (!element) {
        buffer_printf(out, "size_t %s", name);
    } else if (goes_by_value(parameter)) {
        bool is_float = dtype_class(element->dtype) == CLASS_FLOAT;
        buffer_printf(out, "%s %s", is_float ? "float" : scalar_names[element->dtype], name);
    } else {
        buffer_append_text(out, parameter->is_writable ? "" : "const ");
        write_leaf_type(out, element);
        buffer_printf(out, element == leaf_of(element) ? " *%s" : " (*%s)", name);
        write_subscripts(out, element);
        if (!parameter->is_single) {
            buffer_printf(out, ", size_t %s_count", name);
        }
    }
}

static void write_binding(Buffer *out, const Parameter *parameter, const char *name)
{
    const Node *element = parameter->element;
    if (!element || goes_by_value(parameter)) {
        bool is_float = element && dtype_class(element->dtype) == CLASS_FLOAT;
        buffer_printf(out, "    metald_bind_%s(job, ", is_float ? "float" : "int");
        write_string(out, parameter->name);
        buffer_printf(out, ", (%s)%s);\n", is_float ? "double" : "int64_t", name);
        return;
    }
    buffer_printf(out, "    metald_bind_%s(job, ", parameter->is_writable ? "inout" : "input");
    write_string(out, parameter->name);
    buffer_printf(out, ", METALD_RAW, METALD_SHAPE(sizeof *%s", name);
    if (!parameter->is_single) {
        buffer_printf(out, " * %s_count", name);
    }
    buffer_printf(out, "), %s);\n", name);
}

static void write_each_parameter(Buffer *out, const Kernel *kernel, const char *separator,
                                 void (*write)(Buffer *, const Parameter *, const char *))
{
    for (size_t index = 0; index < kernel->parameter_count; index++) {
        const Parameter *parameter = &kernel->parameters[index];
        Buffer name = {0};
        write_identifier(&name, parameter->name, RESERVED);
        if (parameter->element || parameter->is_threadgroup) {
            buffer_append_text(out, separator);
            write(out, parameter, buffer_text(&name));
        }
        out->failed |= name.failed;
        buffer_free(&name);
    }
}

static void write_function(Buffer *out, const Model *model, const Kernel *kernel)
{
    buffer_append_text(out, "\n// ");
    text_append_printable(out, kernel->signature, false);
    for (size_t index = 0; index < kernel->parameter_count; index++) {
        const Parameter *parameter = &kernel->parameters[index];
        if (!parameter->element && !parameter->is_threadgroup) {
            buffer_append_text(out, "\n// Bind ");
            write_string(out, parameter->name);
            buffer_append_text(out, " to the job yourself.");
        }
    }
    buffer_append_text(out, "\nstatic inline metald_job *");
    write_identifier(out, model->name, "");
    buffer_append_text(out, "_");
    write_identifier(out, kernel->name, "load");
    buffer_append_text(out, "(\n    metald_library *library");
    write_each_parameter(out, kernel, ",\n    ", write_parameter);
    buffer_append_text(out, ")\n{\n    metald_job *job = metald_kernel(library, ");
    write_string(out, kernel->name);
    buffer_append_text(out, ");\n");
    write_each_parameter(out, kernel, "", write_binding);
    buffer_append_text(out, "    return job;\n}\n");
}

static void write_loader(Buffer *out, const Model *model)
{
    buffer_append_text(out, "\nstatic inline metald_library *");
    write_identifier(out, model->name, "");
    buffer_append_text(out, "_load(metald_client *client)\n{\n    const char *const defines[] = {");
    for (const char *const *define = model->defines; *define; define++) {
        write_string(out, text_of(*define));
        buffer_append_text(out, ", ");
    }
    buffer_append_text(out, "NULL};\n    const metald_build_options options = {sizeof options, "
                            "NULL, defines, 0};\n    const char *source =\n        ");
    write_string(out, model->source);
    buffer_append_text(out, ";\n    return metald_load_source(client, source, &options);\n}\n");
}

void write_c_bindings(const Model *model, Buffer *out)
{
    buffer_append_text(
        out, "// Written by 'metalctl bindings'. Change the Metal source, and not this file.\n"
             "// Each kernel's function returns a job that is ready for metald_run. The caller "
             "frees it.\n#pragma once\n\n#include <assert.h>\n#include <metald.h>\n");
    for (size_t index = 0; index < model->struct_count; index++) {
        if (node_is_plain(model->structs[index])) {
            write_struct(out, model->structs[index]);
        }
    }
    for (size_t index = 0; index < model->kernel_count; index++) {
        write_function(out, model, &model->kernels[index]);
    }
    write_loader(out, model);
}
