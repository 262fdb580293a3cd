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

/* Empty unless it is plain where the operand ends. */
static Span operand_from(const Tokens *tokens, size_t begin)
{
    size_t end = span_find(tokens, (Span){begin, tokens->end}, ": , ; ) ] } ? > >> =");
    return token_is_one_of(tokens, end, ": , ; ) ] }") ? (Span){begin, end} : (Span){0};
}

static bool is_number(const Tokens *tokens, Span span)
{
    span.begin += token_is(tokens, span.begin, "-");
    return span.end == span.begin + 1 && token_at(tokens, span.begin)->kind == TOKEN_NUMBER;
}

/* In `x > 0 ? x : 0`, a half and a number each convert to the other, so C++ picks neither. */
static void balance_conditional(Draft *draft, size_t mark)
{
    const Tokens *tokens = draft->tokens;
    Span first = operand_from(tokens, mark + 1);
    Span second =
        token_is(tokens, first.end, ":") ? operand_from(tokens, first.end + 1) : (Span){0};
    if (second.end && is_number(tokens, first) != is_number(tokens, second)) {
        Span number = is_number(tokens, first) ? first : second;
        Span other = is_number(tokens, first) ? second : first;
        draft_insert_after(draft, other.begin - 1, "::metald::beside<decltype(");
        Buffer text = {0};
        draft_write_span(draft, number, &text);
        draft_insert_after(draft, other.begin - 1, "%s)>(", buffer_text(&text));
        draft_insert_before(draft, other.end, ")");
        buffer_free(&text);
    }
}

void rewrite_expressions(Draft *draft)
{
    const Tokens *tokens = draft->tokens;
    NameSet functions = {0};
    for (size_t index = 0; index < draft->outline->function_count; index++) {
        names_add(&functions, token_text(tokens, draft->outline->functions[index].name));
    }
    bool has_narrow_floats = false;
    for (size_t index = 1; index < tokens->end; index++) {
        has_narrow_floats |= text_find(token_text(tokens, index), "half") != SIZE_MAX ||
                             text_find(token_text(tokens, index), "bfloat") != SIZE_MAX;
    }
    for (size_t index = 1; index < tokens->end; index++) {
        if (!draft_is_untouched(draft, index)) {
            continue;
        }
        if (is_vector_type(token_text(tokens, index))) {
            order_constructor(draft, index, &functions);
        } else if (has_narrow_floats && token_is(tokens, index, "?")) {
            balance_conditional(draft, index);
        }
    }
    table_free(&functions);
}
