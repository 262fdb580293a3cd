/* Expressions that C++ reads differently from Metal, and that tokens alone can find. */
#include "daemon/msl/rewrite.h"

static bool is_vector_type(Text name)
{
    name = text_starts_with(name, "packed_") ? text_from(name, strlen("packed_")) : name;
    return name.size > 1 && strchr("234", name.data[name.size - 1]) &&
           text_is_one_of((Text){name.data, name.size - 1},
                          "bool char uchar short ushort int uint long ulong half bfloat float");
}

static bool may_have_effects(const Tokens *tokens, Span span, const NameSet *functions)
{
    for (size_t index = span.begin; index < span.end; index++) {
        if (token_is_one_of(tokens, index, "++ --") ||
            (token_is_word(tokens, index) && names_has(functions, token_text(tokens, index)))) {
            return true;
        }
    }
    return false;
}

/* float2(next(seed), next(seed)): g++ goes from right to left, except between braces. */
static void order_constructor(Draft *draft, size_t name, const NameSet *functions)
{
    Span arguments = token_arguments(draft->tokens, name);
    if (span_has(draft->tokens, arguments, ",") &&
        may_have_effects(draft->tokens, arguments, functions)) {
        draft_replace(draft, arguments.begin - 1, "{");
        draft_replace(draft, arguments.end, "}");
    }
}

/* `float sums[4] = {[0 ... 3] = 1};` is C, which clang also takes in C++. */
static void fill_range(Draft *draft, size_t dots, size_t open)
{
    const Tokens *tokens = draft->tokens;
    size_t close = token_partner(tokens, open);
    size_t end = token_partner(tokens, open - 1);
    size_t name = token_partner(tokens, open - 3) - 1;
    if (!token_is(tokens, close + 1, "=") || !token_is(tokens, end + 1, ";") ||
        !token_is(tokens, open - 3, "]") || !token_is_word(tokens, name) ||
        span_has(tokens, (Span){close, end}, ",")) {
        return;
    }
    draft_replace(draft, open - 1, "{}; ::metald::fill_range(%.*s,",
                  TEXT_ARGS(token_text(tokens, name)));
    draft_remove(draft, open);
    draft_replace(draft, dots, ",");
    draft_remove(draft, close);
    draft_replace(draft, close + 1, ",");
    draft_replace(draft, end, ")");
}

static void fill_ranges(Draft *draft)
{
    const Tokens *tokens = draft->tokens;
    for (size_t index = 1; index < tokens->end; index++) {
        if (token_is(tokens, index, "[") && token_is(tokens, index - 1, "{")) {
            Span inside = {index + 1, token_partner(tokens, index)};
            if (span_has(tokens, inside, "...")) {
                fill_range(draft, span_find(tokens, inside, "..."), index);
            }
        }
    }
}

/* NVRTC lacks C's `(float2){x, y}`. */
static void unwrap_compound_literals(Draft *draft)
{
    const Tokens *tokens = draft->tokens;
    for (size_t open = 1; open < tokens->end; open++) {
        size_t close = token_partner(tokens, open);
        if (token_is(tokens, open, "(") && token_is(tokens, close + 1, "{") &&
            token_is_one_of(tokens, open - 1, "= ( , { ? : + - * / += -= *= /= return") &&
            !token_is(tokens, open - 2, "operator")) {
            draft_replace(draft, open, "::metald::Same<");
            draft_replace(draft, close, ">");
        }
    }
}

static void order_constructors(Draft *draft)
{
    const Tokens *tokens = draft->tokens;
    NameSet functions = {0};
    for (size_t index = 0; index < draft->outline->function_count; index++) {
        names_add(&functions, token_text(tokens, draft->outline->functions[index].name));
    }
    for (size_t index = 1; index < tokens->end; index++) {
        if (draft_is_untouched(draft, index) && is_vector_type(token_text(tokens, index))) {
            order_constructor(draft, index, &functions);
        }
    }
    table_free(&functions);
}

void rewrite_expressions(Draft *draft)
{
    order_constructors(draft);
    fill_ranges(draft);
    unwrap_compound_literals(draft);
    rewrite_operators(draft);
    rewrite_conversions(draft);
    rewrite_conditionals(draft);
}
