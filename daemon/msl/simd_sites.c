/*
 * A SIMD function involves the lanes that reach it together, and on the CPU nothing but the
 * program's text says which those are. So every function that leads to one takes a Site (see
 * runtime/fiber.hpp) as a hidden first parameter, and each call and loop in it adds a link.
 * A place is the number of the token at which the call ends or the loop begins.
 */
#include "daemon/msl/rewrite.h"

/* Those of METALD_LANE_FUNCTIONS, in runtime/simd.hpp. */
#define LANE_FUNCTIONS                                                                             \
    "sum product min max and or xor prefix_inclusive_sum prefix_exclusive_sum "                    \
    "prefix_inclusive_product prefix_exclusive_product shuffle broadcast shuffle_down "            \
    "shuffle_up shuffle_xor shuffle_rotate_down shuffle_rotate_up ballot active_threads_mask "     \
    "any all is_first broadcast_first"

/* Added to places in a loop's head, which runs after the body although it stands before it. */
#define AFTER_BODY ((size_t)1 << 30)

typedef struct Sites {
    Draft *draft;
    NameSet callers; /* the user's functions that lead to a SIMD function */
} Sites;

static bool is_simd_function(Text name)
{
    bool has_prefix = text_starts_with(name, "simd_") || text_starts_with(name, "quad_");
    return has_prefix ? text_is_one_of(text_from(name, strlen("simd_")), LANE_FUNCTIONS)
                      : text_is(name, "simdgroup_barrier");
}

/* The ( of a call that needs a site, if `index` is the name of one; else 0. */
static size_t call_at(const Sites *sites, size_t index)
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
    bool is_declared = token_is_word(tokens, index - 1) &&
                       !token_is_one_of(tokens, index - 1, "return else do template");
    return token_is(tokens, open, "(") && !is_declared ? open : 0;
}

static size_t first_call_in(const Sites *sites, const Function *function)
{
    for (size_t index = function->parameters; index < function->whole.end; index++) {
        if (!draft_is_dropped(sites->draft, index) && call_at(sites, index)) {
            return index;
        }
    }
    return 0;
}

static void find_callers(Sites *sites)
{
    const Outline *outline = sites->draft->outline;
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t index = 0; index < outline->function_count; index++) {
            const Function *function = &outline->functions[index];
            Text name = token_text(sites->draft->tokens, function->name);
            if (function->role == ROLE_HELPER && !names_has(&sites->callers, name) &&
                (is_simd_function(name) || first_call_in(sites, function))) {
                grew |= names_add(&sites->callers, name);
            }
        }
    }
}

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

static void mark_statements(const Sites *sites, Span span, size_t place_bias)
{
    Draft *draft = sites->draft;
    const Tokens *tokens = draft->tokens;
    size_t open_do_loops = 0;
    for (size_t index = span.begin; index < span.end; index = token_skip(tokens, index)) {
        size_t call = call_at(sites, index);
        bool has_head =
            token_is_one_of(tokens, index, "for while") && token_is(tokens, index + 1, "(");
        if (call) {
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
    size_t call = first_call_in(sites, function);
    if (function->role == ROLE_HELPER &&
        names_has(&sites->callers, token_text(draft->tokens, function->name))) {
        add_first_argument(draft, function->parameters, "const ::metald::Site &metald_here");
    }
    if (!call || !function->body) {
        return true;
    }
    if (function->role == ROLE_IMPLICIT) {
        return FAIL_AT(
            draft->tokens, call, error,
            "a SIMD call inside an operator or constructor is not supported on this device");
    }
    if (function->role == ROLE_KERNEL) {
        draft_insert_after(draft, function->body, "const ::metald::Site metald_here = {};");
    }
    draft->synchronizes |= function == draft->kernel->function;
    mark_statements(sites, (Span){function->body + 1, function->whole.end - 1}, 0);
    return true;
}

bool rewrite_simd_sites(Draft *draft, Error *error)
{
    Sites sites = {.draft = draft};
    find_callers(&sites);
    draft->synchronizes = names_has(&draft->mentioned, text_of("threadgroup_barrier"));
    bool sound = true;
    for (size_t index = 0; sound && index < draft->outline->function_count; index++) {
        sound = mark_function(&sites, &draft->outline->functions[index], error);
    }
    table_free(&sites.callers);
    return sound;
}
