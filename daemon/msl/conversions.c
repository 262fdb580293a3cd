/*
 * A float that becomes an integer saturates in Metal, and NaN gives 0; C++ leaves both undefined.
 * Casts, initial values, assignments and returns that may be such a conversion pass through Into,
 * Onto or Via (see runtime/scalar.hpp), which leave every other value as it is.
 */
#include "daemon/msl/rewrite.h"

typedef struct Conversions {
    Draft *draft;
    Table types; /* names that may stand for an integer type, to the last token that sees them */
} Conversions;

static void add_type(Conversions *conversions, size_t name, size_t last)
{
    const Tokens *tokens = conversions->draft->tokens;
    uint64_t key = digest_of(token_text(tokens, name)).low;
    Token *known = table_get(&conversions->types, key);
    Token *end = &tokens->items[smaller(last, tokens->end - 1)];
    table_put(&conversions->types, key, known && known > end ? known : end);
}

static bool may_be_integer_type(const Conversions *conversions, size_t index)
{
    const Tokens *tokens = conversions->draft->tokens;
    if (!token_is_word(tokens, index) || token_is_one_of(tokens, index - 1, ". -> :: ~")) {
        return false;
    }
    const Token *last = table_get(&conversions->types, digest_of(token_text(tokens, index)).low);
    return (last && token_at(tokens, index) <= last) ||
           token_is_one_of(tokens, index, INTEGER_NAMES);
}

/* The type that ends at this token, such as `unsigned short`; empty if it is surely no integer. */
static Span integer_type_at(const Conversions *conversions, size_t last)
{
    Span type = {last, last + 1};
    while (token_is_one_of(conversions->draft->tokens, type.begin - 1, INTEGER_KEYWORDS)) {
        type.begin--;
    }
    return may_be_integer_type(conversions, last) ? type : (Span){0};
}

static void learn_template_parameters(Conversions *conversions, size_t open, size_t limit)
{
    const Tokens *tokens = conversions->draft->tokens;
    size_t end = token_skip_nested(tokens, open);
    size_t last = token_skip(tokens, span_find(tokens, (Span){end, limit}, "{ ;")) - 1;
    for (size_t index = open + 1; index < end; index = token_skip_nested(tokens, index)) {
        if (token_is_one_of(tokens, index, "typename class") &&
            token_is_one_of(tokens, index + 2, ", = >")) {
            add_type(conversions, index + 1, last);
        }
    }
}

static void learn_alias(Conversions *conversions, size_t keyword, size_t limit)
{
    const Tokens *tokens = conversions->draft->tokens;
    size_t end = span_find(tokens, (Span){keyword, limit}, ";");
    bool is_typedef = token_is(tokens, keyword, "typedef");
    size_t name = is_typedef ? end - 1 : keyword + 1;
    size_t last = is_typedef ? end - 2 : end - 1;
    bool is_computed = token_is_one_of(tokens, last, "> >>") || token_is(tokens, last - 1, "::");
    if (token_is_word(tokens, name) && (is_typedef || token_is(tokens, name + 1, "=")) &&
        (is_computed || may_be_integer_type(conversions, last))) {
        add_type(conversions, name, limit);
    }
}

/* A lone literal needs no conversion, and braces cannot have one. */
static bool may_need_conversion(const Tokens *tokens, size_t value)
{
    bool is_literal = token_at(tokens, value)->kind == TOKEN_NUMBER &&
                      token_is_one_of(tokens, value + 1, "; , )");
    return !is_literal && token_starts_operand(tokens, value);
}

/* Puts `Into<type>{} =` after the token. */
static void convert_after(Draft *draft, size_t index, Span type)
{
    if (may_need_conversion(draft->tokens, index + 1)) {
        Buffer text = {0};
        draft_write_span(draft, type, &text);
        draft_insert_after(draft, index, "::metald::Into<%s>{} =", buffer_text(&text));
        buffer_free(&text);
    }
}

/* int(x) and static_cast<int>(x), but not the declarator in `int (*rows)[4]`. */
static void convert_call(Conversions *conversions, size_t open, Span type)
{
    const Tokens *tokens = conversions->draft->tokens;
    Span inside = {open + 1, token_partner(tokens, open)};
    bool is_declarator = token_is_one_of(tokens, inside.begin, "* &") &&
                         token_is_one_of(tokens, inside.end + 1, "( [");
    if (!is_declarator && !span_has(tokens, inside, ", ...")) {
        convert_after(conversions->draft, open, type);
    }
}

static void convert_static_cast(Conversions *conversions, size_t keyword)
{
    const Tokens *tokens = conversions->draft->tokens;
    size_t open = token_after_angles(tokens, keyword + 1);
    if (token_is(tokens, open, "(") && token_is(tokens, open - 1, ">") &&
        (may_be_integer_type(conversions, open - 2) || token_is(tokens, open - 3, "::"))) {
        convert_call(conversions, open, (Span){keyword + 2, open - 1});
    }
}

/* (int)x becomes (int)(Via<int>)x. */
static void convert_plain_cast(Conversions *conversions, size_t close)
{
    const Tokens *tokens = conversions->draft->tokens;
    Span type = integer_type_at(conversions, close - 1);
    size_t open = token_partner(tokens, close);
    bool is_argument = token_is_word(tokens, open - 1) &&
                       !token_is_one_of(tokens, open - 1, "return else do case");
    if (type.begin != open + 1 || is_argument || !token_starts_operand(tokens, close + 1) ||
        token_at(tokens, close + 1)->kind == TOKEN_NUMBER ||
        token_is_one_of(tokens, close + 1, "const thread device constant threadgroup noexcept")) {
        return;
    }
    Buffer text = {0};
    draft_write_span(conversions->draft, type, &text);
    draft_insert_after(conversions->draft, close, "(::metald::Via<%s>)", buffer_text(&text));
    buffer_free(&text);
}

/* `int first = x, second = y;`, from the first name on. */
static void convert_initial_values(Conversions *conversions, size_t name, size_t limit)
{
    const Tokens *tokens = conversions->draft->tokens;
    Span type = integer_type_at(conversions, name - 1);
    Span rest = {name, span_find(tokens, (Span){name, limit}, "; {")};
    for (Span item; span_next_item(tokens, &rest, &item);) {
        if (token_is_word(tokens, item.begin) && token_is(tokens, item.begin + 1, "=")) {
            convert_after(conversions->draft, item.begin + 1, type);
        }
    }
}

static bool starts_statement(const Tokens *tokens, size_t index)
{
    size_t before = index - 1;
    return token_is(tokens, before, ")")
               ? token_is_one_of(tokens, token_partner(tokens, before) - 1, "if for while")
               : token_is_one_of(tokens, before, "; { } else");
}

/* A statement such as `*next = x` or `out[row].count += x`. */
static void convert_assignment(Draft *draft, size_t begin)
{
    const Tokens *tokens = draft->tokens;
    size_t end = begin + token_is(tokens, begin, "*");
    if (!token_is_word(tokens, end) || token_is_one_of(tokens, end, "auto return else")) {
        return;
    }
    for (end++; token_is_one_of(tokens, end, ". -> [");) {
        end = token_is(tokens, end, "[") ? token_skip(tokens, end) : end + 2;
    }
    bool is_plain = token_is(tokens, end, "=");
    if (is_plain ? may_need_conversion(tokens, end + 1)
                 : token_is_one_of(tokens, end, "+= -= *= /=") &&
                       token_starts_operand(tokens, end + 1)) {
        Buffer target = {0};
        draft_write_edited_span(draft, (Span){begin, end}, &target);
        draft_insert_after(draft, end, "::metald::%s<decltype(%s)>{} =", is_plain ? "Into" : "Onto",
                           buffer_text(&target));
        buffer_free(&target);
    }
}

static void convert_token(Conversions *conversions, size_t index, size_t limit)
{
    const Tokens *tokens = conversions->draft->tokens;
    if (token_is(tokens, index, "static_cast")) {
        convert_static_cast(conversions, index);
    } else if (token_is(tokens, index, "(")) {
        convert_plain_cast(conversions, token_partner(tokens, index));
    } else if (!may_be_integer_type(conversions, index)) {
        if (starts_statement(tokens, index)) {
            convert_assignment(conversions->draft, index);
        }
    } else if (token_is(tokens, index + 1, "(") && !token_is(tokens, index - 1, "operator")) {
        convert_call(conversions, index + 1, integer_type_at(conversions, index));
    } else if (token_is_word(tokens, index + 1) && token_is_one_of(tokens, index + 2, "= ,")) {
        convert_initial_values(conversions, index + 1, limit);
    }
}

static void convert_returns(Conversions *conversions, const Function *function)
{
    const Tokens *tokens = conversions->draft->tokens;
    Span type = integer_type_at(conversions, function->name - 1);
    Span body = {function->body, function->whole.end};
    /* A `return` might be that of the inner function. */
    if (type.end == 0 || span_has_inner_function(tokens, body)) {
        return;
    }
    for (size_t index = body.begin; index < body.end; index++) {
        if (token_is(tokens, index, "return")) {
            convert_after(conversions->draft, index, type);
        }
    }
}

/* `next` is the first function that ends after the span begins. It moves on with the tokens. */
static void convert_span(Conversions *conversions, Span span, const Function **next)
{
    const Tokens *tokens = conversions->draft->tokens;
    const Outline *outline = conversions->draft->outline;
    const Function *last = outline->functions + outline->function_count - 1;
    for (size_t index = span.begin; index < span.end; index = token_skip(tokens, index)) {
        while (*next < last && (*next)->whole.end <= index) {
            (*next)++;
        }
        bool is_code = (*next)->body && (*next)->body < index && index < (*next)->whole.end;
        if (draft_is_dropped(conversions->draft, index)) {
            continue;
        }
        if (token_is(tokens, index, "template") && token_is(tokens, index + 1, "<")) {
            learn_template_parameters(conversions, index + 1, span.end);
        } else if (token_is_one_of(tokens, index, "typedef using")) {
            learn_alias(conversions, index, span.end);
        } else if (is_code && token_is_one_of(tokens, index, "enum struct class union")) {
            /* Their names are no variables yet. */
            index = span_find(tokens, (Span){index, span.end}, "{ ; = (");
            continue;
        } else if (is_code) {
            convert_token(conversions, index, span.end);
        } else if (index == (*next)->body) {
            convert_returns(conversions, *next);
        }
        if (token_partner(tokens, index) > index) {
            convert_span(conversions, (Span){index + 1, token_partner(tokens, index)}, next);
        }
    }
}

void rewrite_conversions(Draft *draft)
{
    Conversions conversions = {.draft = draft};
    const Function *next = draft->outline->functions;
    convert_span(&conversions, (Span){1, draft->tokens->end}, &next);
    table_free(&conversions.types);
}
