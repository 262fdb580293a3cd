/* Declarations that Metal's compiler, a lenient clang for C++14, takes and C++20 does not. */
#include "daemon/msl/rewrite.h"

/* In C++14 a struct whose constructors are all `= default` can be initialised member by member. */
static void keep_aggregate(Draft *draft, const Record *record)
{
    const Tokens *tokens = draft->tokens;
    const Function *begin = outline_function_after(draft->outline, record->body);
    const Function *end =
        outline_function_after(draft->outline, token_partner(tokens, record->body));
    for (const Function *function = begin; function < end; function++) {
        if (function->record == record->body && function_is_constructor(tokens, function) &&
            !token_is(tokens, function->whole.end - 2, "default")) {
            return;
        }
    }
    for (const Function *function = begin; function < end; function++) {
        if (function->record == record->body && function_is_constructor(tokens, function)) {
            draft_drop(draft, function->whole);
        }
    }
}

/* clang lets a template be specialised by a name that `using namespace` has brought in. */
static void qualify_limits(Draft *draft, const Record *record)
{
    if (record->scope == 0 && token_is(draft->tokens, record->name, "_numeric_limits_impl")) {
        draft_replace(draft, record->name, "metal::_numeric_limits_impl");
    }
}

static bool is_called_with_template_arguments(const Draft *draft, Span name, size_t record)
{
    const Tokens *tokens = draft->tokens;
    size_t length = name.end - name.begin;
    for (size_t index = 1; index < tokens->end; index++) {
        bool is_declared = record < index && index < token_partner(tokens, record) &&
                           token_is_word(tokens, index - 1) &&
                           !token_is_one_of(tokens, index - 1, "return template");
        if (text_equal(token_text(tokens, index), token_text(tokens, name.begin)) &&
            token_is(tokens, index + length, "<") && !is_declared &&
            !draft_is_dropped(draft, index)) {
            return true;
        }
    }
    return false;
}

/* g++ allows no explicit specialisation inside a struct. A plain overload does the same, unless a
 * call names its template arguments: that would get the general template without a word. */
static bool overload_instead(Draft *draft, const Function *function, Error *error)
{
    const Tokens *tokens = draft->tokens;
    bool is_operator = token_is(tokens, function->name, "operator");
    Span name = {function->name, function->name + (is_operator ? 3 : 1)};
    name.end = smaller(name.end, function->parameters);
    if (is_called_with_template_arguments(draft, name, function->record)) {
        return FAIL_AT(tokens, function->name, error,
                       "'%.*s' is specialised inside its struct and called with template "
                       "arguments, which is not supported on this device",
                       TEXT_ARGS(token_text(tokens, function->name)));
    }
    draft_drop(draft, (Span){function->whole.begin, function->whole.begin + 3});
    if (token_is(tokens, name.end, "<")) {
        draft_drop(draft, (Span){name.end, function->parameters});
    }
    return true;
}

bool rewrite_dialect(Draft *draft, Error *error)
{
    const Tokens *tokens = draft->tokens;
    for (size_t index = 0; index < draft->outline->record_count; index++) {
        keep_aggregate(draft, &draft->outline->records[index]);
        qualify_limits(draft, &draft->outline->records[index]);
    }
    for (size_t index = 0; index < draft->outline->function_count; index++) {
        const Function *function = &draft->outline->functions[index];
        if (!function->record || draft_is_dropped(draft, function->name)) {
            continue;
        }
        if (function_is_constructor(tokens, function) &&
            token_is(tokens, function->name + 1, "<")) {
            draft_drop(draft, (Span){function->name + 1, function->parameters});
        }
        if (function_is_specialization(tokens, function) &&
            !overload_instead(draft, function, error)) {
            return false;
        }
    }
    rewrite_constexpr(draft);
    return true;
}
