/*
 * Metal masks the count of a shift and never traps on a division, where C++ leaves both undefined.
 *
 * The right operand gets a Guard (see runtime/scalar.hpp) in front of it, joined by an operator
 * that binds just tightly enough to take that whole operand. So the compiler finds where the
 * operand ends, and nothing here can regroup an expression.
 */
#include "daemon/msl/rewrite.h"

#define NARROWEST_PROMOTED_WIDTH 32

/* The value of a whole number in decimal; UINT64_MAX for any other token. */
static uint64_t decimal_value(const Tokens *tokens, size_t index)
{
    Text digits = token_text(tokens, index);
    while (digits.size > 0 && strchr("uUlL", digits.data[digits.size - 1])) {
        digits.size--;
    }
    uint64_t value;
    return text_to_uint(digits, &value) ? value : UINT64_MAX;
}

static bool is_harmless_divisor(const Tokens *tokens, size_t index)
{
    return token_at(tokens, index)->kind == TOKEN_NUMBER && decimal_value(tokens, index) != 0;
}

static bool is_harmless_count(const Tokens *tokens, size_t index)
{
    return decimal_value(tokens, index) < NARROWEST_PROMOTED_WIDTH &&
           !token_is_one_of(tokens, index + 1, "+ - * / %");
}

/* The operator that joins a Guard to the right operand of this token; NULL if it needs none. */
static const char *joint_for(const Tokens *tokens, size_t index)
{
    size_t next = index + 1;
    if (token_is_one_of(tokens, index - 1, "operator ...") || !token_starts_operand(tokens, next)) {
        return NULL;
    }
    if (token_is_one_of(tokens, index, "/ %")) {
        return is_harmless_divisor(tokens, next) ? NULL : "->*";
    }
    if (token_is_one_of(tokens, index, "<< >>")) {
        return is_harmless_count(tokens, next) ? NULL : "+";
    }
    bool is_harmless = token_is_one_of(tokens, index, "/= %=") ? is_harmless_divisor(tokens, next)
                                                               : is_harmless_count(tokens, next);
    return is_harmless && token_is_one_of(tokens, next + 1, "; )") ? NULL : "=";
}

static void guard_span(Draft *draft, Span span)
{
    const Tokens *tokens = draft->tokens;
    size_t open_angles = 0;
    for (size_t index = span.begin; index < span.end; index = token_skip(tokens, index)) {
        if (token_partner(tokens, index) > index) {
            guard_span(draft, (Span){index + 1, token_partner(tokens, index)});
        } else if (token_is(tokens, index, ";")) {
            open_angles = 0;
        } else if (token_may_open_angles(tokens, index)) {
            open_angles++;
        } else if (token_is(tokens, index, ">") && open_angles > 0) {
            open_angles--;
        } else if (token_is(tokens, index, ">>") && open_angles >= 2) {
            open_angles -= 2;
        } else if (token_is_one_of(tokens, index, "/ % << >> /= %= <<= >>=") &&
                   draft_is_untouched(draft, index) && joint_for(tokens, index)) {
            draft_replace(draft, index, "%.*s ::metald::Guard() %s",
                          TEXT_ARGS(token_text(tokens, index)), joint_for(tokens, index));
        }
    }
}

void rewrite_operators(Draft *draft)
{
    const Outline *outline = draft->outline;
    for (size_t index = 0; index < outline->function_count; index++) {
        guard_span(draft, function_code(draft->tokens, &outline->functions[index]));
    }
    for (size_t index = 0; index < outline->variable_count; index++) {
        Span declarator = outline->variables[index].declarator;
        guard_span(draft, (Span){span_find(draft->tokens, declarator, "="), declarator.end});
    }
}
