#include "daemon/msl/simd_callers.h"

#include "daemon/msl/function_types.h"
#include "daemon/msl/functors.h"

/* Those of METALD_LANE_FUNCTIONS, in runtime/simd.hpp. */
#define LANE_FUNCTIONS                                                                             \
    "sum product min max and or xor prefix_inclusive_sum prefix_exclusive_sum "                    \
    "prefix_inclusive_product prefix_exclusive_product shuffle broadcast shuffle_down "            \
    "shuffle_up shuffle_xor shuffle_rotate_down shuffle_rotate_up ballot active_threads_mask "     \
    "shuffle_and_fill_down shuffle_and_fill_up any all is_first broadcast_first metald_lane"

static bool is_simd_function(Text name)
{
    bool has_prefix = text_starts_with(name, "simd_") || text_starts_with(name, "quad_");
    return has_prefix ? text_is_one_of(text_from(name, strlen("simd_")), LANE_FUNCTIONS)
                      : text_is(name, "simdgroup_barrier");
}

size_t sites_call_at(const Sites *sites, size_t index)
{
    const Tokens *tokens = sites->draft->tokens;
    Text name = token_text(tokens, index);
    if (!token_is_word(tokens, index) ||
        !(is_simd_function(name) || names_has(&sites->callers, name))) {
        return 0;
    }
    size_t open =
        token_is(tokens, index + 1, "<") ? token_skip_nested(tokens, index + 1) : index + 1;
    /* In `float total(0);` it is a variable that happens to have the name. */
    return token_is(tokens, open, "(") && !token_follows_type(tokens, index) ? open : 0;
}

static bool is_call_operator(const Tokens *tokens, const Function *function)
{
    return token_is(tokens, function->name, "operator") &&
           token_is(tokens, function->name + 1, "(");
}

/* What cannot take a site is left to call its function objects without one. */
static bool passes_sites_to_functors(const Sites *sites, const Function *function)
{
    const Tokens *tokens = sites->draft->tokens;
    return sites->callees &&
           (function->role != ROLE_IMPLICIT || is_call_operator(tokens, function)) &&
           !span_has(tokens, (Span){function->whole.begin, function->name}, "constexpr");
}

size_t sites_first_call_in(const Sites *sites, const Function *function)
{
    bool counts_functors = passes_sites_to_functors(sites, function);
    for (size_t index = function->parameters; index < function->whole.end; index++) {
        if (!draft_is_dropped(sites->draft, index) &&
            (sites_call_at(sites, index) || (counts_functors && sites->callees[index]))) {
            return index;
        }
    }
    return 0;
}

Span named_lambda(const Tokens *tokens, size_t name)
{
    if (!token_is(tokens, name + 1, "=") || !token_is(tokens, name + 2, "[") ||
        !token_is(tokens, token_skip(tokens, name + 2), "(")) {
        return (Span){0};
    }
    size_t open = token_skip(tokens, name + 2);
    return (Span){open, span_find(tokens, (Span){open, tokens->end}, ";")};
}

/* A lambda that is called by name takes a site like a function. Any other is taken to run where it
 * stands. */
static bool find_lambda_callers(Sites *sites)
{
    const Tokens *tokens = sites->draft->tokens;
    bool grew = false;
    for (size_t name = 1; name < tokens->end; name++) {
        Span lambda = named_lambda(tokens, name);
        for (size_t index = lambda.begin; index < lambda.end; index++) {
            if (sites_call_at(sites, index) && !draft_is_dropped(sites->draft, index)) {
                grew |= names_add(&sites->callers, token_text(tokens, name));
            }
        }
    }
    return grew;
}

void sites_find_callers(Sites *sites)
{
    const Tokens *tokens = sites->draft->tokens;
    const Outline *outline = sites->draft->outline;
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t index = 0; index < outline->function_count; index++) {
            const Function *function = &outline->functions[index];
            Text name = token_text(tokens, function->name);
            if (function->role == ROLE_HELPER && !names_has(&sites->callers, name) &&
                (is_simd_function(name) || sites_first_call_in(sites, function))) {
                grew |= names_add(&sites->callers, name);
            } else if (!sites->callees && is_call_operator(tokens, function) &&
                       sites_first_call_in(sites, function)) {
                sites->callees = functors_find_calls(tokens, outline);
                grew = true;
            }
        }
        grew = grew || find_lambda_callers(sites) ||
               function_types_spread_sites(sites->draft, &sites->callers);
    }
}

bool sites_is_functor_with_site(const Sites *sites, const Function *function)
{
    const Tokens *tokens = sites->draft->tokens;
    const Outline *outline = sites->draft->outline;
    if (!sites->callees || !function->record || !is_call_operator(tokens, function)) {
        return false;
    }
    const Function *end = outline_function_after(outline, token_partner(tokens, function->record));
    for (const Function *other = outline_function_after(outline, function->record); other < end;
         other++) {
        if (other->record == function->record && is_call_operator(tokens, other) &&
            sites_first_call_in(sites, other)) {
            return true;
        }
    }
    return false;
}
