/*
 * A SIMD function involves the lanes that reach it together, and on the CPU nothing but the
 * program's text says which those are. So every function that leads to one takes a Site (see
 * runtime/fiber.hpp) as a hidden first parameter, and each call and loop in it adds a link.
 * A function object is called through with_site, since only the compiler knows whether it takes
 * one. A place is the number of the token at which the call ends or the loop begins.
 */
#include "daemon/msl/function_types.h"
#include "daemon/msl/rewrite.h"
#include "daemon/msl/simd_callers.h"

#include <stdlib.h>

#define SITE_PARAMETER "const ::metald::Site &metald_here"

/* Added to places in a loop's head, which runs after the body although it stands before it. */
#define AFTER_BODY ((size_t)1 << 30)

static void add_first_argument(Draft *draft, size_t open, const char *text)
{
    const Tokens *tokens = draft->tokens;
    bool is_void = token_is(tokens, open + 1, "void") && token_is(tokens, open + 2, ")");
    if (is_void) {
        draft_remove(draft, open + 1);
    }
    draft_insert_after(draft, open, "%s%s", text,
                       is_void || token_is(tokens, open + 1, ")") ? "" : ",");
}

/* `if (...) {} else` can be put before any statement without knowing where that ends. */
static void mark_loop(Draft *draft, size_t keyword, size_t body)
{
    size_t start = keyword;
    while (token_at(draft->tokens, start - 1)->kind == TOKEN_PRAGMA &&
           !draft_is_dropped(draft, start - 1)) {
        start--;
    }
    draft_insert_before(draft, start,
                        "if (const ::metald::Site &metald_outer = metald_here; false) {} else "
                        "if (::metald::Site metald_here = metald_outer.at(%zu); false) {} else",
                        keyword);
    draft_insert_after(draft, body - 1, "if (metald_here.next_iteration()) {} else");
}

static void call_with_site(Draft *draft, Span callee, size_t place)
{
    draft_insert_before(draft, callee.begin, "::metald::with_site(metald_here.at(%zu),", place);
    draft_insert_before(draft, callee.end, ")");
    if (token_is(draft->tokens, callee.end - 3, "operator")) {
        draft_replace(draft, callee.begin, "*this");
        draft_drop(draft, (Span){callee.begin + 1, callee.end});
    }
}

static void mark_statements(const Sites *sites, Span span, size_t place_bias)
{
    Draft *draft = sites->draft;
    const Tokens *tokens = draft->tokens;
    size_t open_do_loops = 0;
    for (size_t index = span.begin; index < span.end; index = token_skip(tokens, index)) {
        size_t call = sites_call_at(sites, index);
        bool has_head =
            token_is_one_of(tokens, index, "for while") && token_is(tokens, index + 1, "(");
        if (sites->callees && sites->callees[index]) {
            call_with_site(draft, (Span){sites->callees[index], index},
                           token_partner(tokens, index) + place_bias);
        }
        if (call && !(sites->callees && sites->callees[call])) {
            Buffer site = {0};
            buffer_printf(&site, "metald_here.at(%zu)", token_partner(tokens, call) + place_bias);
            add_first_argument(draft, call, buffer_text(&site));
            buffer_free(&site);
        } else if (token_is(tokens, index, "do")) {
            open_do_loops++;
            mark_loop(draft, index, index + 1);
        } else if (has_head) {
            size_t body = token_skip(tokens, index + 1);
            if (open_do_loops > 0 && token_is(tokens, index, "while") &&
                token_is(tokens, body, ";")) {
                open_do_loops--;
            } else {
                mark_loop(draft, index, body);
            }
        } else if (token_partner(tokens, index) > index) {
            size_t bias = token_is_one_of(tokens, index - 1, "for while") ? AFTER_BODY : place_bias;
            mark_statements(sites, (Span){index + 1, token_partner(tokens, index)}, bias);
        }
    }
}

static bool mark_function(const Sites *sites, const Function *function, Error *error)
{
    Draft *draft = sites->draft;
    size_t call = sites_first_call_in(sites, function);
    bool takes_site = function->role == ROLE_HELPER
                          ? names_has(&sites->callers, token_text(draft->tokens, function->name))
                          : sites_is_functor_with_site(sites, function);
    if (takes_site) {
        add_first_argument(draft, function->parameters, SITE_PARAMETER);
    }
    if (takes_site && function->role == ROLE_IMPLICIT) {
        draft_replace(draft, token_partner(draft->tokens, function->record),
                      "using MetaldTakesSite = void; }");
    }
    if (!call || !function->body) {
        return true;
    }
    if (function->role == ROLE_IMPLICIT && !takes_site) {
        return FAIL_AT(draft->tokens, call, error,
                       "a SIMD call inside a constructor, or an operator other than (), is not "
                       "supported on this device");
    }
    if (function->role == ROLE_KERNEL) {
        draft_insert_after(draft, function->body, "const ::metald::Site metald_here = {};");
    }
    draft->synchronizes |= function == draft->kernel->function;
    mark_statements(sites, (Span){function->body + 1, function->whole.end - 1}, 0);
    return true;
}

static void mark_lambdas_and_function_types(const Sites *sites)
{
    const Tokens *tokens = sites->draft->tokens;
    for (size_t index = 1; sites->callers.count > 0 && index < tokens->end; index++) {
        size_t open = function_type_parameters(tokens, index);
        open = open ? open : named_lambda(tokens, index).begin;
        if (open && names_has(&sites->callers, token_text(tokens, index))) {
            add_first_argument(sites->draft, open, SITE_PARAMETER);
        }
    }
}

/* Barriers and SIMD-group matrices involve every thread, wherever they stand. */
static bool mentions_waiting_without_site(const Draft *draft)
{
    static const char *const names[] = {
        "threadgroup_barrier", "simdgroup_matrix",    "simdgroup_float8x8",
        "simdgroup_half8x8",   "simdgroup_bfloat8x8", "simdgroup_load",
        "simdgroup_store",     "thread_elements",     "make_filled_simdgroup_matrix",
    };
    for (size_t index = 0; index < COUNT_OF(names); index++) {
        if (names_has(&draft->mentioned, text_of(names[index]))) {
            return true;
        }
    }
    return false;
}

bool rewrite_simd_sites(Draft *draft, Error *error)
{
    Sites sites = {.draft = draft};
    sites_find_callers(&sites);
    mark_lambdas_and_function_types(&sites);
    draft->synchronizes = mentions_waiting_without_site(draft);
    bool sound = true;
    for (size_t index = 0; sound && index < draft->outline->function_count; index++) {
        sound = mark_function(&sites, &draft->outline->functions[index], error);
    }
    table_free(&sites.callers);
    free(sites.callees);
    return sound;
}
