#include "daemon/msl/slopes.h"

#include "daemon/msl/rewrite.h"
#include "daemon/support/memory.h"

#define ASSIGNMENTS "= += -= *= /= %= <<= >>= &= |= ^= ++ --"
#define LOOSER_THAN_SUMS "<< >> < > <= >= == != & ^ | && || ? , "
#define WHOLE_TYPES INTEGER_NAMES " int2 int3 uint2 uint3"

static bool is_use_of(const Tokens *tokens, size_t index, size_t name)
{
    return token_is_word(tokens, index) && !token_is_one_of(tokens, index - 1, ". -> ::") &&
           text_equal(token_text(tokens, index), token_text(tokens, name));
}

/* NULL for anything but the kernel's own variables. */
static const SlopedVariable *variable_at(const Slopes *slopes, size_t index)
{
    for (size_t position = slopes->count; position-- > 0;) {
        const SlopedVariable *variable = &slopes->variables[position];
        if (variable->name <= index && index < variable->scope_end &&
            is_use_of(slopes->tokens, index, variable->name)) {
            return variable;
        }
    }
    return NULL;
}

bool seems_constant(const Slopes *slopes, Span code)
{
    for (size_t index = code.begin; index < code.end; index++) {
        const SlopedVariable *variable = variable_at(slopes, index);
        if (variable && !variable->starts_constant) {
            return false;
        }
    }
    return true;
}

static Slope slope_of_name(const Slopes *slopes, size_t index)
{
    const SlopedVariable *variable = variable_at(slopes, index);
    bool is_other_axis = token_is(slopes->tokens, index + 1, ".") &&
                         token_is_one_of(slopes->tokens, index + 2, "y z yz");
    return variable && !is_other_axis ? variable->slope : SLOPE_FLAT;
}

static bool is_flat(const Slopes *slopes, Span span)
{
    for (size_t index = span.begin; index < span.end; index++) {
        if (slope_of_name(slopes, index) != SLOPE_FLAT) {
            return false;
        }
    }
    return true;
}

/* Of what has been converted, or added to. */
static Slope shifted(Slope slope)
{
    return slope == SLOPE_POSITION ? SLOPE_UNIT : slope;
}

/* `(x)`, `int(x)`, `static_cast<int>(x)` or `int2(x, y)`. */
static Slope slope_of_brackets(const Slopes *slopes, Span term, size_t open)
{
    const Tokens *tokens = slopes->tokens;
    bool converts = (open == term.begin + 1 && token_is_one_of(tokens, term.begin, WHOLE_TYPES)) ||
                    (token_is(tokens, term.begin, "static_cast") &&
                     token_after_angles(tokens, term.begin + 1) == open);
    Span first = {open + 1, span_find(tokens, (Span){open + 1, term.end - 1}, ",")};
    if ((open != term.begin && !converts) || !is_flat(slopes, (Span){first.end, term.end})) {
        return SLOPE_UNKNOWN;
    }
    return converts ? shifted(slope_of(slopes, first)) : slope_of(slopes, first);
}

static Slope slope_of_term(const Slopes *slopes, Span term)
{
    const Tokens *tokens = slopes->tokens;
    size_t length = term.end - term.begin;
    if (is_flat(slopes, term)) {
        return SLOPE_FLAT;
    }
    if (length == 1 || (length == 3 && token_is(tokens, term.begin + 1, ".") &&
                        token_is_one_of(tokens, term.begin + 2, "x xy xyz"))) {
        return slope_of_name(slopes, term.begin);
    }
    if (token_partner(tokens, term.begin) == term.begin + 2 &&
        token_is_one_of(tokens, term.begin + 1, WHOLE_TYPES)) {
        return shifted(slope_of_term(slopes, (Span){term.begin + 3, term.end}));
    }
    return token_is(tokens, term.end - 1, ")")
               ? slope_of_brackets(slopes, term, token_partner(tokens, term.end - 1))
               : SLOPE_UNKNOWN;
}

Slope slope_of(const Slopes *slopes, Span expression)
{
    const Tokens *tokens = slopes->tokens;
    if (span_has(tokens, expression, LOOSER_THAN_SUMS ASSIGNMENTS)) {
        return is_flat(slopes, expression) ? SLOPE_FLAT : SLOPE_UNKNOWN;
    }
    Slope total = SLOPE_FLAT;
    for (Span term = {expression.begin, 0}; term.begin < expression.end;
         term.begin = term.end + 1) {
        term.end = span_find(tokens, (Span){term.begin, expression.end}, "+ -");
        Slope slope = slope_of_term(slopes, term);
        if (slope != SLOPE_FLAT) {
            bool is_added = !token_is(tokens, term.begin - 1, "-");
            total = total == SLOPE_FLAT && is_added ? slope : SLOPE_UNKNOWN;
        }
    }
    return span_has(tokens, expression, "+ -") ? shifted(total) : total;
}

static bool changes_later(const Tokens *tokens, const SlopedVariable *variable)
{
    for (size_t index = variable->name + 1; index < variable->scope_end; index++) {
        size_t after = token_is(tokens, index + 1, ".") ? index + 3 : index + 1;
        if (is_use_of(tokens, index, variable->name) &&
            (token_is_one_of(tokens, after, ASSIGNMENTS " ( {") ||
             token_is_one_of(tokens, index - 1, "++ --"))) {
            return true;
        }
    }
    return false;
}

/* A counter that starts flat is taken to stay so. */
static void add_variable(Slopes *slopes, SlopedVariable variable)
{
    if (variable.slope != SLOPE_FLAT && changes_later(slopes->tokens, &variable)) {
        variable.slope = SLOPE_UNKNOWN;
    }
    *APPEND(slopes->variables, slopes->count) = variable;
}

static Slope slope_of_input(const Tokens *tokens, const KernelInput *input)
{
    if (token_is(tokens, input->attribute, "thread_position_in_grid")) {
        return SLOPE_POSITION;
    }
    if (token_is_one_of(tokens, input->attribute,
                        "thread_position_in_threadgroup thread_index_in_threadgroup")) {
        return SLOPE_UNIT;
    }
    return text_find(token_text(tokens, input->attribute), "_index_in_") == SIZE_MAX
               ? SLOPE_FLAT
               : SLOPE_UNKNOWN;
}

/* `int x = ..., y = ...;`, from the first name on. */
static void read_declaration(Slopes *slopes, size_t name, size_t scope_end)
{
    const Tokens *tokens = slopes->tokens;
    bool keeps_position = token_is_one_of(tokens, name - 1, "auto uint uint2 uint3 uint32_t");
    Span rest = {name, span_find(tokens, (Span){name, scope_end}, "; )")};
    for (Span item; span_next_item(tokens, &rest, &item);) {
        Slope slope = token_is(tokens, item.begin + 1, "=")
                          ? slope_of(slopes, (Span){item.begin + 2, item.end})
                          : SLOPE_UNKNOWN;
        bool is_constant = seems_constant(slopes, (Span){item.begin + 1, item.end});
        add_variable(slopes,
                     (SlopedVariable){item.begin, scope_end,
                                      keeps_position ? slope : shifted(slope), is_constant});
    }
}

/* What a loop's head declares is taken to last to the end of the block around the loop. */
static void read_block(Slopes *slopes, size_t open)
{
    const Tokens *tokens = slopes->tokens;
    size_t close = token_partner(tokens, open);
    for (size_t index = open + 1; index < close; index++) {
        if (token_is(tokens, index, "{")) {
            read_block(slopes, index);
            index = token_partner(tokens, index);
        } else if (token_is_word(tokens, index) &&
                   token_is_one_of(tokens, index + 1, "= ; , ( {") &&
                   token_follows_type(tokens, index)) {
            read_declaration(slopes, index, close);
        }
    }
}

Slopes slopes_find(const Tokens *tokens, const Function *kernel, const KernelInputs *inputs)
{
    Slopes slopes = {.tokens = tokens};
    for (size_t index = 0; index < inputs->count; index++) {
        const KernelInput *input = &inputs->items[index];
        if (input->name) {
            add_variable(&slopes, (SlopedVariable){input->name, kernel->whole.end,
                                                   slope_of_input(tokens, input), false});
        }
    }
    read_block(&slopes, kernel->body);
    return slopes;
}
