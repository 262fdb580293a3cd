/* Which functions are constexpr. Metal folds what it can and asks for nothing, while C++ wants it
 * declared, and wants the declaration to be true. */
#include "daemon/msl/rewrite.h"

static size_t constexpr_of(const Tokens *tokens, const Function *function)
{
    size_t found = span_find(tokens, (Span){function->whole.begin, function->name}, "constexpr");
    return found < function->name ? found : 0;
}

static bool is_call(const Tokens *tokens, size_t index)
{
    return token_is_word(tokens, index) && token_is_one_of(tokens, index + 1, "( { <") &&
           !token_is_one_of(tokens, index - 1, ". -> ::");
}

/* Collects the names of the functions that have no constexpr overload. */
static void find_plain_functions(const Draft *draft, NameSet *plain)
{
    const Outline *outline = draft->outline;
    NameSet constant = {0};
    for (size_t index = 0; index < outline->function_count; index++) {
        if (constexpr_of(draft->tokens, &outline->functions[index])) {
            names_add(&constant, token_text(draft->tokens, outline->functions[index].name));
        }
    }
    for (size_t index = 0; index < outline->function_count; index++) {
        Text name = token_text(draft->tokens, outline->functions[index].name);
        if (!names_has(&constant, name) && outline->functions[index].role <= ROLE_IMPLICIT) {
            names_add(plain, name);
        }
    }
    table_free(&constant);
}

/* Returns whether any of them is new. */
static bool add_calls(const Tokens *tokens, Span span, const NameSet *among, NameSet *calls)
{
    bool grew = false;
    for (size_t index = span.begin; index < span.end; index++) {
        if (is_call(tokens, index) && names_has(among, token_text(tokens, index))) {
            grew |= names_add(calls, token_text(tokens, index));
        }
    }
    return grew;
}

/* Program-scope data must be a constant expression here, so all that it calls must be constexpr. */
static void find_calls_of_constants(const Draft *draft, const NameSet *plain, NameSet *calls)
{
    const Tokens *tokens = draft->tokens;
    const Outline *outline = draft->outline;
    for (size_t index = 0; index < outline->variable_count; index++) {
        const Variable *variable = &outline->variables[index];
        Text type = token_text(tokens, variable->first_name - 1);
        if (names_has(plain, type)) {
            names_add(calls, type);
        }
        add_calls(tokens, (Span){variable->name + 1, variable->declarator.end}, plain, calls);
    }
    for (bool grew = calls->count > 0; grew;) {
        grew = false;
        for (size_t index = outline->function_count; index-- > 0;) {
            const Function *function = &outline->functions[index];
            grew |= names_has(calls, token_text(tokens, function->name)) &&
                    add_calls(tokens, function_code(tokens, function), plain, calls);
        }
    }
}

static bool calls_plain_function(const Tokens *tokens, const Function *function,
                                 const NameSet *plain, const NameSet *promoted)
{
    Span code = function_code(tokens, function);
    for (size_t index = code.begin; index < code.end; index++) {
        Text name = token_text(tokens, index);
        if (token_is_word(tokens, index) && token_is(tokens, index + 1, "(") &&
            names_has(plain, name) && !names_has(promoted, name)) {
            return true;
        }
    }
    return false;
}

/* A template is never a copy constructor or an assignment, nor the definition of a prototype. */
static bool can_become_template(const Tokens *tokens, const Function *function,
                                const NameSet *prototypes)
{
    Span parameters = token_arguments(tokens, function->parameters - 1);
    bool may_copy =
        token_is(tokens, function->name + 1, "=") ||
        (function_is_constructor(tokens, function) && span_has(tokens, parameters, "& &&"));
    return constexpr_of(tokens, function) && function->body && !function->is_template &&
           !may_copy && !names_has(prototypes, token_text(tokens, function->name));
}

/* Attributes in double brackets are about to be dropped, with whatever is put before them. */
static size_t first_kept_token(const Draft *draft, const Function *function)
{
    size_t index = function->whole.begin;
    while (token_starts_attribute(draft->tokens, index)) {
        index = token_skip(draft->tokens, index);
    }
    return index;
}

/* Metal lets a constexpr function call one that is not. C++ allows that only in a template, so if
 * a source does it, its constexpr functions become templates: any may call the offender. */
static void loosen_constexpr(Draft *draft, const NameSet *plain, const NameSet *promoted)
{
    const Tokens *tokens = draft->tokens;
    const Outline *outline = draft->outline;
    NameSet prototypes = {0};
    bool is_needed = false;
    for (size_t index = 0; index < outline->function_count; index++) {
        const Function *function = &outline->functions[index];
        const Record *record = outline_record_at(outline, function->record);
        if (!function->body && constexpr_of(tokens, function)) {
            names_add(&prototypes, token_text(tokens, function->name));
        }
        is_needed |= constexpr_of(tokens, function) && !function->is_template &&
                     !(record && token_is(tokens, record->whole.begin, "template")) &&
                     calls_plain_function(tokens, function, plain, promoted);
    }
    for (size_t index = 0; is_needed && index < outline->function_count; index++) {
        const Function *function = &outline->functions[index];
        if (can_become_template(tokens, function, &prototypes)) {
            draft_insert_before(draft, first_kept_token(draft, function),
                                "template <class = void>");
        }
    }
    table_free(&prototypes);
}

void rewrite_constexpr(Draft *draft)
{
    const Tokens *tokens = draft->tokens;
    NameSet plain = {0};
    NameSet promoted = {0};
    find_plain_functions(draft, &plain);
    find_calls_of_constants(draft, &plain, &promoted);
    for (size_t index = 0; index < draft->outline->function_count; index++) {
        const Function *function = &draft->outline->functions[index];
        if (names_has(&promoted, token_text(tokens, function->name)) &&
            !token_is(tokens, function->name - 1, "~")) {
            draft_insert_before(draft, token_skip_decorations(tokens, function->specifiers),
                                "constexpr");
        }
    }
    loosen_constexpr(draft, &plain, &promoted);
    table_free(&plain);
    table_free(&promoted);
}
