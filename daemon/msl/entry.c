/* Writes the `Program` that the runtime's METALD_ENTRY expects. What concerns one parameter is
 * put on that parameter's line, so that the compiler's complaints about it point there. */
#include "daemon/msl/rewrite.h"

typedef struct Entry {
    const Draft *draft;
    const KernelInputs *inputs;
    Buffer *out;
} Entry;

static void write_expression(const Entry *entry, Span span, const char *otherwise)
{
    if (span.begin == span.end) {
        buffer_append_text(entry->out, otherwise);
    } else {
        buffer_append_text(entry->out, "unsigned(");
        draft_write_span(entry->draft, span, entry->out);
        buffer_append_text(entry->out, ")");
    }
}

static void write_function_name(const Entry *entry)
{
    const Draft *draft = entry->draft;
    const Kernel *kernel = draft->kernel;
    Span name = {kernel->function->name, kernel->function->name + 1};
    if (function_is_specialization(draft->tokens, kernel->function)) {
        name.end = kernel->function->parameters;
    }
    buffer_append_text(entry->out, "::metald_source::");
    kernels_append_scope(entry->out, draft->tokens, draft->outline, kernel->function->scope);
    draft_write_span(draft, kernel->instantiation ? kernel->instantiation->target : name,
                     entry->out);
}

/* Writes `pattern` for each parameter that has a slot, with its number in place of each #. */
static void write_for_slots(const Entry *entry, const char *pattern)
{
    for (size_t index = 0; index < entry->inputs->count; index++) {
        if (entry->inputs->items[index].kind == INPUT_ATTRIBUTE) {
            continue;
        }
        for (const char *next = pattern; *next; next++) {
            if (*next == '#') {
                buffer_printf(entry->out, "%zu", index);
            } else {
                buffer_append(entry->out, next, 1);
            }
        }
    }
}

static void write_slot_check(const Entry *entry, size_t index)
{
    const Tokens *tokens = entry->draft->tokens;
    size_t slot = entry->inputs->items[index].slot;
    const char *flag = token_is(tokens, slot, "texture")   ? "::ROW_TEXTURE"
                       : token_is(tokens, slot, "sampler") ? "::ROW_SAMPLER"
                                                           : "0";
    if (slot) {
        buffer_printf(entry->out,
                      " static_assert((::metald::Resource<Type%zu>::flags & ~::ROW_WRITE_ONLY) == "
                      "%s, \"[[%.*s]] does not fit the parameter's type\");",
                      index, flag, TEXT_ARGS(token_text(tokens, slot)));
    }
}

static void write_types(const Entry *entry)
{
    buffer_append_text(entry->out, "using Types = decltype(::metald::parameter_types(&");
    const Instantiation *instantiation = entry->draft->kernel->instantiation;
    if (instantiation && instantiation->parameters) {
        buffer_append_text(entry->out, INSTANCE_NAME);
    } else {
        write_function_name(entry);
    }
    buffer_append_text(entry->out, "));");
    for (size_t index = 0; index < entry->inputs->count; index++) {
        const KernelInput *input = &entry->inputs->items[index];
        draft_write_place(entry->draft, input->whole.begin, entry->out);
        buffer_printf(entry->out, "using Type%zu = Types::At<%zu>;", index, index);
        if (input->kind == INPUT_BUFFER) {
            buffer_printf(entry->out, " using Slot%zu = ::metald::BufferSlot<Type%zu, %d>;", index,
                          index, input->in_constant_space);
        } else if (input->kind == INPUT_THREADGROUP) {
            buffer_printf(entry->out, " using Slot%zu = ::metald::ThreadgroupSlot<Type%zu>;", index,
                          index);
        }
        if (input->kind != INPUT_ATTRIBUTE) {
            buffer_printf(entry->out, " static_assert(sizeof(::metald::Indirection<Type%zu>) > 0);",
                          index);
            write_slot_check(entry, index);
        }
    }
}

static void write_loader(const Entry *entry)
{
    buffer_append_text(entry->out, "struct alignas(::LAUNCH_SLOT_SIZE) Slots {");
    write_for_slots(entry, " Slot# slot#;");
    buffer_append_text(entry->out, " }; struct Arguments {");
    write_for_slots(entry, " Slot#::Argument argument#;");
    buffer_append_text(
        entry->out,
        " }; static METALD_INLINE Arguments load(const Slots &slots, char *shared) { return {");
    write_for_slots(entry, "slots.slot#.load(shared), ");
    buffer_append_text(entry->out, "}; } template <class Own> static METALD_INLINE Arguments "
                                   "load_plain(const Own &slots, char *shared) { return {");
    write_for_slots(entry, "::metald::load_plain(slots.slot#, shared), ");
    buffer_append_text(entry->out, "}; }");
}

static void write_flatness(const Entry *entry)
{
    buffer_append_text(entry->out, "static constexpr bool is_flat = true");
    for (size_t index = 0; index < entry->inputs->count; index++) {
        if (input_is_position(entry->draft->tokens, &entry->inputs->items[index])) {
            buffer_printf(entry->out, " && ::metald::width_of<Type%zu> == 1", index);
        }
    }
    buffer_append_text(entry->out, ";");
}

static void write_call(const Entry *entry)
{
    bool takes_row = entry->draft->has_row_subscripts;
    buffer_printf(entry->out,
                  "static METALD_INLINE void call(const Arguments &arguments, "
                  "const ::metald::Thread &position%s) { ",
                  takes_row ? ", ::metald::RowPlace metald_row = {}" : "");
    write_function_name(entry);
    buffer_append_text(entry->out, "(");
    for (size_t index = 0; index < entry->inputs->count; index++) {
        const KernelInput *input = &entry->inputs->items[index];
        buffer_append_text(entry->out, index > 0 ? "," : "");
        draft_write_place(entry->draft, input->whole.begin, entry->out);
        if (input->kind == INPUT_ATTRIBUTE) {
            buffer_printf(entry->out, "::metald::attribute<Type%zu>(position.%.*s())", index,
                          TEXT_ARGS(token_text(entry->draft->tokens, input->attribute)));
        } else {
            buffer_printf(entry->out, "arguments.argument%zu.get()", index);
        }
    }
    buffer_append_text(entry->out, takes_row ? ", metald_row); }" : "); }");
}

static void write_describer(const Entry *entry)
{
    buffer_append_text(entry->out, "template <class Table> static constexpr void describe(Table "
                                   "&metald_table) { metald_table.group_limit(group_limit);");
    for (size_t index = 0; index < entry->inputs->count; index++) {
        const KernelInput *input = &entry->inputs->items[index];
        draft_write_place(entry->draft, input->whole.begin, entry->out);
        if (input_is_position(entry->draft->tokens, input)) {
            buffer_printf(entry->out, "metald_table.template position<Type%zu>();", index);
        } else if (input->kind != INPUT_ATTRIBUTE) {
            buffer_printf(entry->out,
                          "metald_table.template parameter<Type%zu, (sizeof(Slot%zu) > "
                          "::LAUNCH_SLOT_SIZE)>(%zu, ",
                          index, index, index);
            write_expression(entry, input->index, "::TABLE_NO_INDEX");
            buffer_append_text(entry->out, ", ");
            write_expression(entry, input->condition, "true");
            buffer_append_text(entry->out, ");");
        }
    }
    buffer_append_text(entry->out, " }");
}

static Span group_limit_of(const Draft *draft)
{
    const Function *function = draft->kernel->function;
    Span head = {function->whole.begin, function->body};
    return token_arguments(draft->tokens, span_find_attribute(draft->tokens, head,
                                                              "max_total_threads_per_threadgroup"));
}

/* A template's limit may depend on its arguments, so it is a template with the same head. */
static void write_group_limit_template(const Entry *entry)
{
    const Draft *draft = entry->draft;
    const Function *function = draft->kernel->function;
    if (!draft->kernel->instantiation || group_limit_of(draft).end == 0) {
        return;
    }
    draft_write_place(draft, function->name, entry->out);
    buffer_append_text(entry->out, "namespace metald_source::");
    kernels_append_scope(entry->out, draft->tokens, draft->outline, function->scope);
    buffer_append_text(entry->out, "metald_limits {");
    draft_write_span(draft, (Span){function->whole.begin, function->specifiers}, entry->out);
    buffer_append_text(entry->out, " constexpr unsigned group_limit() { return ");
    write_expression(entry, group_limit_of(draft), "0");
    buffer_append_text(entry->out, "; } }");
}

static void write_group_limit(const Entry *entry)
{
    const Draft *draft = entry->draft;
    const Instantiation *instantiation = draft->kernel->instantiation;
    Span limit = group_limit_of(draft);
    bool is_number = limit.end <= limit.begin + 1 && !token_is_word(draft->tokens, limit.begin);
    if (!instantiation || is_number) {
        write_expression(entry, limit, "0");
        return;
    }
    buffer_append_text(entry->out, "::metald_source::");
    kernels_append_scope(entry->out, draft->tokens, draft->outline, draft->kernel->function->scope);
    buffer_append_text(entry->out, "metald_limits::group_limit");
    draft_write_span(draft, (Span){instantiation->target.begin + 1, instantiation->target.end},
                     entry->out);
    buffer_append_text(entry->out, "()");
}

bool kernel_knows_groups(const Draft *draft, const KernelInputs *inputs)
{
    bool knows_groups = draft->signature->uses_threadgroup_memory;
    for (size_t index = 0; index < inputs->count; index++) {
        const KernelInput *input = &inputs->items[index];
        knows_groups |=
            input->kind != INPUT_BUFFER && !input_is_grid_attribute(draft->tokens, input);
    }
    return knows_groups;
}

static void write_traits(const Entry *entry)
{
    const Draft *draft = entry->draft;
    buffer_printf(entry->out,
                  "static constexpr bool synchronizes = %d, knows_groups = %d, has_row_subscripts "
                  "= %d; static constexpr unsigned group_limit = ",
                  draft->synchronizes, kernel_knows_groups(draft, entry->inputs),
                  draft->has_row_subscripts);
    write_group_limit(entry);
    buffer_append_text(entry->out, ";");
}

void write_entry(const Draft *draft, const KernelInputs *inputs, Buffer *out)
{
    static void (*const parts[])(const Entry *entry) = {write_traits, write_types, write_flatness,
                                                        write_loader, write_call,  write_describer};
    const Kernel *kernel = draft->kernel;
    write_group_limit_template(&(Entry){draft, inputs, out});
    Buffer scope = {0};
    /* In the kernel's own namespace, where the names in its attributes mean what they did. */
    buffer_append_text(&scope, "metald_source::");
    kernels_append_scope(&scope, draft->tokens, draft->outline,
                         kernel->instantiation ? kernel->instantiation->scope
                                               : kernel->function->scope);
    buffer_printf(out, "\nnamespace %smetald_entry_point { struct Program {", buffer_text(&scope));
    for (size_t index = 0; index < COUNT_OF(parts); index++) {
        draft_write_place(draft, kernel->function->name, out);
        parts[index](&(Entry){draft, inputs, out});
    }
    draft_write_place(draft, kernel->function->name, out);
    buffer_printf(out, "}; } METALD_ENTRY(%smetald_entry_point::Program)\n", buffer_text(&scope));
    buffer_free(&scope);
}
