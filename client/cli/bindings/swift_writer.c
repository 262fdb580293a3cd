#include "client/cli/bindings/writers.h"

#include <ctype.h>
#include <inttypes.h>

/* What backquotes cannot make a name of, and the names that the written code needs itself. */
#define RESERVED_NAMES "_ self init library options metaldResult memberNames customMirror"
#define RESERVED_TYPES                                                                             \
    "Self Type Protocol Any Swift Metald MemoryLayout Bool Int Float SIMD2 SIMD3 SIMD4 String"
#define KEYWORDS                                                                                   \
    "as associatedtype await borrowing consuming defer deinit extension fallthrough fileprivate "  \
    "func guard import in inout internal is let nil open precedencegroup protocol repeat "         \
    "rethrows static subscript super throws typealias var where"

static const char *const scalar_names[DTYPE_COUNT] = {
    [DTYPE_BOOL] = "Bool",       [DTYPE_INT8] = "Int8",     [DTYPE_UINT8] = "UInt8",
    [DTYPE_INT16] = "Int16",     [DTYPE_UINT16] = "UInt16", [DTYPE_INT32] = "Int32",
    [DTYPE_UINT32] = "UInt32",   [DTYPE_INT64] = "Int64",   [DTYPE_UINT64] = "UInt64",
    [DTYPE_FLOAT16] = "Float16", [DTYPE_FLOAT32] = "Float", [DTYPE_BFLOAT16] = "Metald.BFloat16",
    [DTYPE_FLOAT64] = "Double",  [DTYPE_RAW] = "UInt8"};

static void write_name(Buffer *out, Text name)
{
    const char *quote = text_is_one_of(name, KEYWORDS) ? "`" : "";
    buffer_append_text(out, quote);
    write_identifier(out, name, RESERVED_NAMES);
    buffer_append_text(out, quote);
}

static void write_escaped(Buffer *out, Text text, bool keeps_lines)
{
    while (text.size > 0) {
        size_t size = text_character_size(text);
        char first = text.data[0];
        if (first == '"' || first == '\\') {
            buffer_printf(out, "\\%c", first);
        } else if (size == 0 ||
                   (text_starts_with_control(text) && (first != '\n' || !keeps_lines))) {
            buffer_printf(out, "\\u{%" PRIx32 "}", text_code_point(text));
        } else {
            buffer_append(out, text.data, size);
        }
        text = text_from(text, size ? size : 1);
    }
}

static void write_string(Buffer *out, Text text)
{
    buffer_append_text(out, "\"");
    write_escaped(out, text, false);
    buffer_append_text(out, "\"");
}

static void write_type(Buffer *out, const Node *node);

/* A tuple of `count` items, in nests of four, since a flat one of thousands takes long to compile.
 */
static void write_storage(Buffer *out, const Node *item, uint64_t count)
{
    const char *separator = "(";
    for (unsigned depth = 0; count > 0; depth++, count /= 4) {
        for (uint64_t copy = 0; copy < count % 4; copy++, separator = ", ") {
            buffer_append_text(out, separator);
            for (unsigned level = 0; level < depth; level++) {
                buffer_append_text(out, "Metald.Packed4<");
            }
            write_type(out, item);
            for (unsigned level = 0; level < depth; level++) {
                buffer_append_text(out, ">");
            }
        }
    }
    buffer_append_text(out, separator[0] == '(' ? "()" : ")");
}

/* A pointer, an array of what holds one, or something that Swift has no type for. */
static void write_indirect_type(Buffer *out, const Node *node)
{
    const Node *part = node + 1;
    if (node->kind == NODE_POINTER && node->span > 1 && node_is_plain(part)) {
        buffer_append_text(out, "any Metald.KernelBuffer<");
        write_type(out, part);
        buffer_append_text(out, ">");
    } else if (node->kind == NODE_ARRAY && part->kind == NODE_STRUCT) {
        buffer_append_text(out, "[");
        write_type(out, part);
        buffer_append_text(out, "]");
    } else {
        buffer_append_text(out, "any Metald.KernelArgument");
    }
}

static void write_type(Buffer *out, const Node *node)
{
    const Node *item = node + 1;
    if (node->kind == NODE_SCALAR) {
        buffer_append_text(out, scalar_names[node->dtype]);
        return;
    }
    if (node->kind == NODE_STRUCT) {
        write_struct_name(out, node, RESERVED_TYPES " " KEYWORDS);
        return;
    }
    if (!node_is_plain(node)) {
        write_indirect_type(out, node);
        return;
    }
    if (node->kind == NODE_ARRAY) {
        buffer_append_text(out, "Metald.FixedArray<");
    } else if (node->kind == NODE_MATRIX || node_is_packed(node)) {
        buffer_printf(out, "Metald.Packed%" PRIu64 "<", node->count);
    } else if (item->dtype == DTYPE_BOOL || item->dtype == DTYPE_BFLOAT16) {
        buffer_printf(out, "Metald.%s%" PRIu64 "<", node->count == 3 ? "Padded" : "Packed",
                      node->count);
    } else {
        buffer_printf(out, "SIMD%" PRIu64 "<", node->count);
    }
    write_type(out, item);
    if (node->kind == NODE_ARRAY) {
        buffer_append_text(out, ", ");
        write_storage(out, item, node->count);
    }
    buffer_append_text(out, ">");
}

static void write_padding(Buffer *out, uint64_t offset, uint64_t end)
{
    if (offset < end) {
        buffer_printf(out, "    private var _padding%" PRIu64 " = Metald.Padding<", offset);
        write_storage(out, &(Node){NODE_SCALAR, .dtype = DTYPE_UINT8}, end - offset);
        buffer_append_text(out, ">()\n");
    }
}

static void write_initializer(Buffer *out, const Node *node)
{
    buffer_append_text(out, "\n    public init(");
    for (const Node *member = node + 1; member < node_after(node); member = node_after(member)) {
        buffer_append_text(out, member > node + 1 ? ",\n        " : "\n        ");
        write_identifier(out, member->member, RESERVED_NAMES " " KEYWORDS);
        buffer_append_text(out, ": ");
        write_type(out, member);
        buffer_append_text(out, node_is_plain(member) ? " = .init()" : "");
    }
    buffer_append_text(out, "\n    ) {\n");
    for (const Node *member = node + 1; member < node_after(node); member = node_after(member)) {
        buffer_append_text(out, "        self.");
        write_name(out, member->member);
        buffer_append_text(out, " = ");
        write_identifier(out, member->member, RESERVED_NAMES " " KEYWORDS);
        buffer_append_text(out, "\n");
    }
    buffer_append_text(out, "    }\n");
}

static void write_struct(Buffer *out, const Node *node)
{
    uint64_t end = 0;
    buffer_append_text(out, "\npublic struct ");
    write_type(out, node);
    buffer_append_text(out, ": Metald.KernelElement, Swift.Equatable {\n");
    for (const Node *member = node + 1; member < node_after(node); member = node_after(member)) {
        write_padding(out, end, member->offset);
        buffer_append_text(out, "    public var ");
        write_name(out, member->member);
        buffer_append_text(out, ": ");
        write_type(out, member);
        buffer_append_text(out, " = .init()\n");
        end = member->offset + member->size;
    }
    write_padding(out, end, node->size);
    buffer_append_text(out, "\n    public static var memberNames: [String]? { [");
    for (const Node *member = node + 1; member < node_after(node); member = node_after(member)) {
        buffer_append_text(out, member > node + 1 ? ", " : "");
        write_string(out, member->member);
    }
    buffer_append_text(out, "] }\n\n    public init() {}\n");
    if (node->count > 0) {
        write_initializer(out, node);
    }
    buffer_append_text(out, "}\n");
}

/* The daemon lays such a struct out, from its members by their names. */
static void write_holder(Buffer *out, const Node *node)
{
    buffer_append_text(out, "\npublic struct ");
    write_type(out, node);
    buffer_append_text(out, ": Metald.KernelArgument, Swift.CustomReflectable {\n");
    for (const Node *member = node + 1; member < node_after(node); member = node_after(member)) {
        buffer_append_text(out, "    public var ");
        write_name(out, member->member);
        buffer_append_text(out, ": ");
        write_type(out, member);
        buffer_append_text(out, "\n");
    }
    buffer_append_text(
        out, "\n    public var customMirror: Swift.Mirror {\n        .init(self, children: [");
    for (const Node *member = node + 1; member < node_after(node); member = node_after(member)) {
        buffer_append_text(out, member > node + 1 ? ", " : "");
        write_string(out, member->member);
        buffer_append_text(out, ": self.");
        write_name(out, member->member);
    }
    buffer_append_text(out, "], displayStyle: .struct)\n    }\n");
    write_initializer(out, node);
    buffer_append_text(out, "}\n");
}

static void write_assertion(Buffer *out, const Node *node)
{
    buffer_append_text(out, "        try Metald.requireLayout(\n            of: ");
    write_type(out, node);
    buffer_printf(out, ".self, size: %" PRIu64 ",\n            offsets: [", node->size);
    for (const Node *member = node + 1; member < node_after(node); member = node_after(member)) {
        buffer_append_text(out, member > node + 1 ? ", (\\." : "(\\.");
        write_name(out, member->member);
        buffer_printf(out, ", %" PRIu64 ")", member->offset);
    }
    buffer_append_text(out, "])\n");
}

static bool is_updated(const Parameter *parameter)
{
    return parameter->is_writable && (parameter->element || parameter->is_texture);
}

/* Whether the kernel writes something that no `inout` parameter brings back. */
static bool has_outputs_in_result(const Kernel *kernel)
{
    bool has = false;
    for (size_t index = 0; index < kernel->parameter_count; index++) {
        const Parameter *parameter = &kernel->parameters[index];
        const Node *holder = parameter->holder;
        has |= parameter->is_writable && !parameter->is_threadgroup && !is_updated(parameter);
        for (size_t part = 0; holder && part < holder->span; part++) {
            has |= holder[part].is_writable;
        }
    }
    return has;
}

static void write_parameter(Buffer *out, const Parameter *parameter)
{
    const Node *element = parameter->element;
    write_identifier(out, parameter->name, RESERVED_NAMES " " KEYWORDS);
    buffer_append_text(out, is_updated(parameter) ? ": inout " : ": ");
    if (parameter->holder) {
        bool is_list = !parameter->is_single && parameter->holder->kind == NODE_STRUCT;
        buffer_append_text(out, is_list ? "[" : "");
        write_type(out, parameter->holder);
        buffer_append_text(out, is_list ? "]" : "");
    } else if (!element) {
        buffer_append_text(out, parameter->is_threadgroup ? "Int"
                                : parameter->is_texture   ? "some Metald.KernelBuffer"
                                                          : "some Metald.KernelArgument");
    } else if (parameter->is_single && !parameter->is_writable && element->kind != NODE_STRUCT) {
        write_type(out, element);
    } else {
        buffer_append_text(out, "some Metald.KernelBuffer<");
        write_type(out, element);
        buffer_append_text(out, ">");
    }
}

static void write_function(Buffer *out, const Kernel *kernel, bool is_async)
{
    const Parameter *end = kernel->parameters + kernel->parameter_count;
    buffer_append_text(out, "\n    /// ");
    text_append_printable(out, kernel->signature, false);
    buffer_append_text(out, has_outputs_in_result(kernel) ? "" : "\n    @discardableResult");
    buffer_append_text(out, "\n    public func ");
    write_name(out, kernel->name);
    buffer_append_text(out, "(\n        ");
    for (const Parameter *parameter = kernel->parameters; parameter < end; parameter++) {
        write_parameter(out, parameter);
        buffer_append_text(out, ",\n        ");
    }
    buffer_printf(out,
                  "options: Metald.JobOptions = [:]\n    ) %sthrows -> Metald.JobResult {\n"
                  "        let metaldResult = try %slibrary[",
                  is_async ? "async " : "", is_async ? "await " : "");
    write_string(out, kernel->name);
    buffer_append_text(out, "].run(\n            [");
    for (const Parameter *parameter = kernel->parameters; parameter < end; parameter++) {
        buffer_append_text(out, parameter > kernel->parameters ? ", " : "");
        write_string(out, parameter->name);
        buffer_append_text(out, ": ");
        write_identifier(out, parameter->name, RESERVED_NAMES " " KEYWORDS);
    }
    buffer_printf(out, "%s], options: options)\n", kernel->parameter_count ? "" : ":");
    for (const Parameter *parameter = kernel->parameters; parameter < end; parameter++) {
        if (is_updated(parameter)) {
            buffer_append_text(out, "        try metaldResult.update(&");
            write_identifier(out, parameter->name, RESERVED_NAMES " " KEYWORDS);
            buffer_append_text(out, ", from: ");
            write_string(out, parameter->name);
            buffer_append_text(out, ")\n");
        }
    }
    buffer_append_text(out, "        return metaldResult\n    }\n");
}

static void write_library_name(Buffer *out, Text name)
{
    size_t start = out->size;
    write_identifier(out, text_is_in_any_case(name, "kernels") ? text_of("Metal") : name, "");
    if (!out->failed) {
        out->data[start] = (char)toupper((unsigned char)out->data[start]);
    }
    buffer_append_text(out, "Kernels");
}

void write_swift_bindings(const Model *model, Buffer *out)
{
    buffer_append_text(out, "// Written by 'metalctl bindings'. Change the Metal source, and not "
                            "this file.\nimport Metald\n");
    for (size_t index = 0; index < model->struct_count; index++) {
        const Node *node = model->structs[index];
        (node_is_plain(node) ? write_struct : write_holder)(out, node);
    }
    buffer_append_text(out, "\npublic struct ");
    write_library_name(out, model->name);
    buffer_append_text(out, ": Swift.Sendable {\n    public let library: Metald.Library\n\n"
                            "    public init(_ client: Metald.Client) throws {\n");
    for (size_t index = 0; index < model->struct_count; index++) {
        if (node_is_plain(model->structs[index])) {
            write_assertion(out, model->structs[index]);
        }
    }
    buffer_append_text(out, "        library = try client.load(source: metalSource, defines: [");
    for (const char *const *define = model->defines; *define; define++) {
        buffer_append_text(out, define > model->defines ? ", " : "");
        write_string(out, text_of(*define));
    }
    buffer_append_text(out, "])\n    }\n");
    for (size_t index = 0; index < model->kernel_count; index++) {
        write_function(out, &model->kernels[index], false);
        write_function(out, &model->kernels[index], true);
    }
    buffer_append_text(out, "}\n\nprivate let metalSource = \"\"\"\n");
    write_escaped(out, model->source, true);
    buffer_append_text(out, "\n\"\"\"\n");
}
