#include "daemon/msl/scan.h"

#include "daemon/msl/kernels.h"
#include "daemon/msl/names.h"
#include "daemon/support/memory.h"
#include "proto/directives.h"

/* A condition becomes a pragma, so that one inside a parameter list can be noticed. */
static void keep_only_code(Text source, Buffer *code, NameSet *macros)
{
    for (SourceLine line; source_next_line(&source, &line);) {
        if (text_is(line.directive, "define")) {
            names_add(macros, source_leading_word(line.operand));
        }
        if (text_is_one_of(line.directive, "if ifdef ifndef elif else endif")) {
            buffer_append_text(code, "#pragma condition\n");
        } else if (line.directive.size == 0) {
            source_append_without_comments(code, line.whole);
        }
    }
}

/* Whether the compiler sees these tokens as they stand. A macro inside brackets, as in
 * [[buffer(SLOT)]], changes nothing that is read here. */
static bool is_plain(const Tokens *tokens, Span span, const NameSet *macros)
{
    for (size_t index = span.begin; index < span.end; index = token_skip(tokens, index)) {
        size_t word = token_starts_attribute(tokens, index) ? index + 2 : index;
        if (token_at(tokens, index)->kind == TOKEN_PRAGMA ||
            names_has(macros, token_text(tokens, word))) {
            return false;
        }
    }
    return true;
}

/* 0 if its type is not spelt out. */
static uint32_t rank_of(const Tokens *tokens, const KernelInput *input)
{
    static const char *const spellings[] = {"uint ushort unsigned uint32_t uint16_t",
                                            "uint2 ushort2", "uint3 ushort3"};
    for (uint32_t rank = 1; rank <= COUNT_OF(spellings); rank++) {
        if (span_has(tokens, input->whole, spellings[rank - 1])) {
            return rank;
        }
    }
    return 0;
}

static void name_struct(const Tokens *tokens, const KernelInput *input, Type *type)
{
    size_t name = span_find(tokens, input->whole, "* &") - 1;
    while (token_is_one_of(tokens, name, "const volatile device constant threadgroup")) {
        name--;
    }
    if ((type->kind == TYPE_STRUCT || type->kind == TYPE_OPAQUE) && token_is_word(tokens, name)) {
        free(type->name);
        type->name = copy_text(token_text(tokens, name));
    }
}

static void apply_to_parameter(const Tokens *tokens, const KernelInput *input, Signature *signature)
{
    for (size_t index = 0; index < signature->parameter_count; index++) {
        Parameter *parameter = &signature->parameters[index];
        Type *type = &signature->types[parameter->type];
        if (!text_is(token_text(tokens, input->name), parameter->name) ||
            !span_has(tokens, input->whole, "* &")) {
            continue;
        }
        name_struct(tokens, input, type);
        if (span_has(tokens, input->whole, "&")) {
            /* As on the other devices: see passes_by_value in runtime/arguments.hpp. */
            bool is_copied =
                input->in_constant_space || type->kind == TYPE_SCALAR || type->kind == TYPE_VECTOR;
            parameter->flags |= PARAMETER_REFERENCE |
                                (is_copied && input->kind == INPUT_BUFFER ? PARAMETER_BY_VALUE : 0);
        }
    }
}

static void apply(const Tokens *tokens, const Function *function, const NameSet *macros,
                  Signature *signature)
{
    KernelInputs inputs;
    Error ignored = {0};
    bool is_known = kernel_read_inputs(tokens, function, &inputs, &ignored);
    for (size_t index = 0; index < inputs.count; index++) {
        const KernelInput *input = &inputs.items[index];
        bool is_readable = is_plain(tokens, input->whole, macros);
        if (is_readable && input_is_position(tokens, input)) {
            is_known &= rank_of(tokens, input) > 0;
            signature->position_rank =
                (uint32_t)larger(signature->position_rank, rank_of(tokens, input));
        } else if (is_readable && input->kind != INPUT_ATTRIBUTE) {
            apply_to_parameter(tokens, input, signature);
        }
        /* A macro for a buffer's element type cannot hide a position. */
        is_known &= is_readable || input->index.end > 0;
    }
    signature->position_is_unknown = !is_known;
    signature->position_rank *= is_known;
    free(inputs.items);
    error_clear(&ignored);
}

static bool has_condition(const Tokens *tokens, const Function *function)
{
    for (size_t index = function->whole.begin; index < function->body; index++) {
        if (token_at(tokens, index)->kind == TOKEN_PRAGMA) {
            return true;
        }
    }
    return false;
}

void msl_scan(Text source, const char *kernel, Signature *signature)
{
    Buffer code = {0};
    NameSet macros = {0};
    Tokens tokens = {0};
    Outline outline = {0};
    Kernels kernels = {0};
    Error ignored = {0};
    keep_only_code(source, &code, &macros);
    bool is_read = tokens_read(&tokens, text_of_buffer(&code), &ignored) &&
                   outline_read(&outline, &tokens, &ignored) &&
                   kernels_find(&kernels, &tokens, &outline, &ignored);
    const Function *found = NULL;
    size_t matches = 0;
    for (size_t index = 0; is_read && index < kernels.count; index++) {
        if (strcmp(kernels.items[index].name, kernel) == 0) {
            found = kernels.items[index].function;
            matches++;
        }
    }
    signature->position_is_unknown = true;
    if (matches == 1 && !has_condition(&tokens, found)) {
        apply(&tokens, found, &macros, signature);
    }
    error_clear(&ignored);
    kernels_free(&kernels);
    outline_free(&outline);
    tokens_free(&tokens);
    table_free(&macros);
    buffer_free(&code);
}
