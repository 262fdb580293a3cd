#include "daemon/msl/functors.h"

#include "daemon/msl/names.h"
#include "daemon/support/memory.h"

static bool declares_variable(const Tokens *tokens, size_t index)
{
    return (token_follows_type(tokens, index) ||
            (token_is_one_of(tokens, index - 1, "& &&") && !token_is(tokens, index + 1, "("))) &&
           token_is_one_of(tokens, index + 1, "; , ) = { (") &&
           !token_is_one_of(tokens, index - 1, "int uint float half bool short ushort long ulong");
}

/* The ( that calls a temporary, as in `Op()(a, b)` or `Sum<T>{0}(a, b)`, or that follows
 * `operator()`; else 0. */
static size_t call_of_temporary(const Tokens *tokens, size_t name)
{
    size_t open =
        token_may_open_angles(tokens, name + 1) ? token_skip_nested(tokens, name + 1) : name + 1;
    bool is_built =
        token_is_one_of(tokens, open, "( {") && !token_is_one_of(tokens, open + 1, "* &") &&
        !token_is_one_of(tokens, name, "if else for while do switch return case decltype sizeof");
    return is_built && token_is(tokens, token_skip(tokens, open), "(") ? token_skip(tokens, open)
                                                                       : 0;
}

static void find_in_function(const Tokens *tokens, const Function *function, const Record *record,
                             size_t *callees)
{
    NameSet variables = {0};
    for (size_t index = 0; record && index < record->member_count; index++) {
        names_add(&variables, token_text(tokens, record->members[index]));
    }
    for (size_t index = function->parameters; index < function->whole.end; index++) {
        if (!token_is_word(tokens, index) || token_is_one_of(tokens, index - 1, ". -> ::")) {
            continue;
        }
        bool is_code = index > function->body;
        if (token_is(tokens, index, "this") && token_is(tokens, index + 2, "operator") &&
            call_of_temporary(tokens, index + 2)) {
            callees[call_of_temporary(tokens, index + 2)] = index;
        } else if (token_is(tokens, index, "this") && token_is(tokens, index - 1, "*") &&
                   token_partner(tokens, index + 1) == index - 2 &&
                   token_is(tokens, index + 2, "(")) {
            callees[index + 2] = index - 2;
        } else if (declares_variable(tokens, index)) {
            names_add(&variables, token_text(tokens, index));
        } else if (is_code && call_of_temporary(tokens, index)) {
            callees[call_of_temporary(tokens, index)] = index;
        } else if (is_code && token_is(tokens, index + 1, "(") &&
                   names_has(&variables, token_text(tokens, index))) {
            callees[index + 1] = index;
        }
    }
    table_free(&variables);
}

size_t *functors_find_calls(const Tokens *tokens, const Outline *outline)
{
    size_t *callees = allocate((tokens->end + 1) * sizeof *callees);
    for (size_t index = 0; index < outline->function_count; index++) {
        const Function *function = &outline->functions[index];
        if (function->body) {
            find_in_function(tokens, function, outline_record_at(outline, function->record),
                             callees);
        }
    }
    return callees;
}
