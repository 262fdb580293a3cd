/*
 * g++ does not vectorise `image[y * width + x]` over x, because the 32-bit sum might wrap between
 * two threads. So a subscript that seems to go up by one with x passes through `along_row` (see
 * runtime/row_subscripts.hpp), which gives the same number in a form that the compiler can follow.
 */
#include "daemon/msl/rewrite.h"
#include "daemon/msl/slopes.h"

#include <stdlib.h>

/* Such a kernel is compiled twice, and a long one is unlikely to be vectorised for it. */
#define MOST_TOKENS 2000

static size_t count_reached_tokens(const Draft *draft)
{
    size_t count = 0;
    for (size_t index = 0; index < draft->outline->function_count; index++) {
        const Function *function = &draft->outline->functions[index];
        if (function == draft->kernel->function ||
            (function->role == ROLE_HELPER &&
             names_has(&draft->mentioned, token_text(draft->tokens, function->name)))) {
            count += function->whole.end - function->whole.begin;
        }
    }
    return count;
}

/* Its other declarations would lack the new parameter, and its lambdas might not see it. */
static bool can_take_row(const Draft *draft)
{
    const Tokens *tokens = draft->tokens;
    const Function *kernel = draft->kernel->function;
    for (size_t index = 0; kernel->is_template && index < draft->outline->function_count; index++) {
        const Function *other = &draft->outline->functions[index];
        if (other != kernel &&
            text_equal(token_text(tokens, other->name), token_text(tokens, kernel->name))) {
            return false;
        }
    }
    return !span_has_inner_function(tokens, (Span){kernel->body, kernel->whole.end});
}

/* Only the innermost loop is vectorised, so the kernel's own must all be unrolled. */
static bool has_lasting_loop(const Slopes *slopes, Span body)
{
    for (size_t index = body.begin; index < body.end; index++) {
        if (token_is(slopes->tokens, index, "while") ||
            (token_is(slopes->tokens, index, "for") &&
             !seems_constant(slopes, token_arguments(slopes->tokens, index)))) {
            return true;
        }
    }
    return false;
}

/* What a [ follows, if that is `name`, `name.member` or `name->member`; else an empty span. */
static Span subscripted_name(const Tokens *tokens, size_t open)
{
    size_t begin = open - 1;
    while (token_is_word(tokens, begin) && token_is_one_of(tokens, begin - 1, ". ->")) {
        begin -= 2;
    }
    bool is_name = token_is_word(tokens, begin) && !token_is(tokens, begin - 1, "::") &&
                   !token_follows_type(tokens, begin) && !token_starts_attribute(tokens, open);
    return is_name ? (Span){begin, open} : (Span){0};
}

static void mark_subscript(Draft *draft, Span name, size_t open)
{
    Buffer text = {0};
    draft_write_span(draft, name, &text);
    draft_insert_after(draft, open, "::metald::along_row<decltype(%s)>(metald_row,",
                       buffer_text(&text));
    draft_insert_before(draft, token_partner(draft->tokens, open), ")");
    buffer_free(&text);
    draft->has_row_subscripts = true;
}

static void mark_subscripts(Draft *draft, const Slopes *slopes, bool knows_groups)
{
    const Tokens *tokens = draft->tokens;
    const Function *kernel = draft->kernel->function;
    for (size_t open = kernel->body; open < kernel->whole.end; open++) {
        Span name = token_is(tokens, open, "[") ? subscripted_name(tokens, open) : (Span){0};
        if (name.end == 0 || !draft_is_untouched(draft, open)) {
            continue;
        }
        Slope slope = slope_of(slopes, (Span){open + 1, token_partner(tokens, open)});
        /* Only without groups is the position the loop's own counter. */
        if (slope == SLOPE_UNIT || (slope == SLOPE_POSITION && knows_groups)) {
            mark_subscript(draft, name, open);
        }
    }
}

void rewrite_row_subscripts(Draft *draft, const KernelInputs *inputs)
{
    const Function *kernel = draft->kernel->function;
    if (draft->synchronizes || count_reached_tokens(draft) > MOST_TOKENS || !can_take_row(draft)) {
        return;
    }
    Slopes slopes = slopes_find(draft->tokens, kernel, inputs);
    if (!has_lasting_loop(&slopes, (Span){kernel->body, kernel->whole.end})) {
        mark_subscripts(draft, &slopes, kernel_knows_groups(draft, inputs));
    }
    free(slopes.variables);
    if (draft->has_row_subscripts) {
        draft_insert_before(draft, token_partner(draft->tokens, kernel->parameters),
                            ", const ::metald::RowPlace metald_row = {}");
    }
}
