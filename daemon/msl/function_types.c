#include "daemon/msl/function_types.h"

size_t function_type_parameters(const Tokens *tokens, size_t name)
{
    if (!token_is_word(tokens, name)) {
        return 0;
    }
    if (token_is(tokens, name - 2, "typedef") && token_is(tokens, name + 1, "(")) {
        return name + 1;
    }
    size_t open = token_partner(tokens, name + 1);
    if (!token_is(tokens, name + 1, ")") || !token_is(tokens, name + 2, "(") ||
        !token_is_word(tokens, open - 1) || token_is_one_of(tokens, open - 1, "return else if")) {
        return 0;
    }
    bool is_pointer = open + 2 == name && token_is_one_of(tokens, open + 1, "* &");
    return is_pointer || (open + 1 == name && token_is(tokens, open - 2, "typedef")) ? name + 2 : 0;
}

/* The number of parameters, as one bit of a set. */
static uint64_t arity_bit(const Tokens *tokens, size_t open)
{
    Span list = {open + 1, token_partner(tokens, open)};
    size_t count = 0;
    for (Span item; span_next_item(tokens, &list, &item);) {
        count++;
    }
    return (uint64_t)1 << smaller(count, 63);
}

static void find_passed_names(const Tokens *tokens, NameSet *passed)
{
    for (size_t index = 1; index < tokens->end; index++) {
        if (!token_is_word(tokens, index) || !token_is_one_of(tokens, index - 1, "< , ( & =")) {
            continue;
        }
        size_t next = token_may_open_angles(tokens, index + 1)
                          ? token_skip_nested(tokens, index + 1)
                          : index + 1;
        if (token_is_one_of(tokens, next, ", > >> ) ;") || token_is(tokens, next - 1, ">>")) {
            names_add(passed, token_text(tokens, index));
        }
    }
}

static uint64_t find_arities(const Draft *draft, const NameSet *passed, const NameSet *callers)
{
    uint64_t of_callers = 0;
    for (size_t index = 0; index < draft->outline->function_count; index++) {
        const Function *function = &draft->outline->functions[index];
        Text name = token_text(draft->tokens, function->name);
        if (names_has(callers, name) && names_has(passed, name)) {
            of_callers |= arity_bit(draft->tokens, function->parameters);
        }
    }
    uint64_t of_types = 0;
    for (size_t index = 1; of_callers && index < draft->tokens->end; index++) {
        size_t open = function_type_parameters(draft->tokens, index);
        uint64_t arity = open ? arity_bit(draft->tokens, open) : 0;
        of_types |= arity;
        of_callers |= open && names_has(callers, token_text(draft->tokens, index)) ? arity : 0;
    }
    return of_callers & of_types;
}

/* The name that is declared here as a function type with a site, or as a value of one; else 0. */
static size_t name_with_site(const Tokens *tokens, size_t index, uint64_t arities,
                             const NameSet *callers)
{
    size_t open = function_type_parameters(tokens, index);
    if (open) {
        return arity_bit(tokens, open) & arities ? index : 0;
    }
    if (!token_is_word(tokens, index) || !token_is_one_of(tokens, index - 1, "< , (") ||
        !names_has(callers, token_text(tokens, index))) {
        return 0;
    }
    if (token_is(tokens, index - 2, "decltype") && token_is(tokens, index - 3, "typedef")) {
        return token_skip(tokens, index - 1);
    }
    return token_is_word(tokens, index + 1) ? index + 1 : 0;
}

/* Calls go by name, so two types whose values share one must both take a site, or neither. */
static void add_types_of_callers(const Tokens *tokens, NameSet *callers)
{
    NameSet types = {0};
    for (size_t index = 1; index < tokens->end; index++) {
        if (function_type_parameters(tokens, index)) {
            names_add(&types, token_text(tokens, index));
        } else if (token_is_word(tokens, index) && token_is_word(tokens, index + 1) &&
                   names_has(&types, token_text(tokens, index)) &&
                   names_has(callers, token_text(tokens, index + 1))) {
            names_add(callers, token_text(tokens, index));
        }
    }
    table_free(&types);
}

bool function_types_spread_sites(const Draft *draft, NameSet *callers)
{
    const Tokens *tokens = draft->tokens;
    size_t count_before = callers->count;
    NameSet passed = {0};
    if (count_before > 0) {
        find_passed_names(tokens, &passed);
    }
    uint64_t arities = find_arities(draft, &passed, callers);
    for (size_t index = 0; arities && index < draft->outline->function_count; index++) {
        const Function *function = &draft->outline->functions[index];
        Text name = token_text(tokens, function->name);
        if (function->role == ROLE_HELPER && !function->record && names_has(&passed, name) &&
            (arity_bit(tokens, function->parameters) & arities)) {
            names_add(callers, name);
        }
    }
    for (size_t index = 1; arities && index < tokens->end; index++) {
        size_t name = name_with_site(tokens, index, arities, callers);
        if (name) {
            names_add(callers, token_text(tokens, name));
        }
    }
    if (arities) {
        add_types_of_callers(tokens, callers);
    }
    table_free(&passed);
    return callers->count > count_before;
}
