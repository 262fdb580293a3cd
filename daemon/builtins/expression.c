#include "daemon/builtins/expression.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>

#define LONGEST_EXPRESSION 4096
#define DEEPEST_NESTING 100
#define LONGEST_NUMBER 63

/* An error shows this many characters on each side of its place. */
#define CONTEXT_SHOWN 40

typedef struct Parser {
    Expression *expression;
    Text token; /* the next one; empty at the end */
    size_t depth;
    Error *error;
} Parser;

bool expression_point_at(const Expression *expression, Text token, Error *error)
{
    size_t offset = (size_t)(token.data - expression->text.data);
    size_t begin = offset - smaller(offset, CONTEXT_SHOWN);
    size_t end = smaller(offset + CONTEXT_SHOWN, expression->text.size);
    error_prefix(error, "column %zu of the expression: ", offset + 1);
    buffer_append_text(&error->message, "\n  ");
    for (size_t index = begin; index < end; index++) {
        unsigned char character = (unsigned char)expression->text.data[index];
        const char *stand_in = isspace(character) ? " " : "?";
        buffer_append(&error->message,
                      isgraph(character) ? expression->text.data + index : stand_in, 1);
    }
    buffer_printf(&error->message, "\n  %*s^", (int)(offset - begin), "");
    return false;
}

#define REFUSE(parser, token, ...)                                                                 \
    (error_set((parser)->error, ERROR_BAD_ARGUMENT, __VA_ARGS__),                                  \
     expression_point_at((parser)->expression, token, (parser)->error))

static bool starts_number(Text text)
{
    size_t first_digit = text_starts_with(text, ".");
    return text.size > first_digit && isdigit((unsigned char)text.data[first_digit]);
}

/* Any letters that follow are part of it, so that "2x" is one bad number. */
static size_t measure_number(Text rest)
{
    bool is_decimal = !text_starts_with(rest, "0x");
    size_t size = 1;
    for (; size < rest.size; size++) {
        char character = rest.data[size];
        bool follows_exponent = is_decimal && tolower((unsigned char)rest.data[size - 1]) == 'e';
        bool is_sign = character == '+' || character == '-';
        if (!is_identifier_character(character) && character != '.' &&
            !(is_sign && follows_exponent)) {
            break;
        }
    }
    return size;
}

static size_t measure_token(Text rest)
{
    if (starts_number(rest)) {
        return measure_number(rest);
    }
    size_t size = 0;
    while (size < rest.size && is_identifier_character(rest.data[size])) {
        size++;
    }
    if (size > 0 || rest.size == 0) {
        return size;
    }
    bool is_pair = rest.size >= 2 && rest.data[1] != ' ' &&
                   text_is_one_of((Text){rest.data, 2}, "** // << >> <= >= == != && ||");
    return is_pair ? 2 : larger(text_character_size(rest), 1);
}

/* Returns the token that it passes. */
static Text advance(Parser *parser)
{
    Text passed = parser->token;
    Text whole = parser->expression->text;
    Text rest = text_from(whole, (size_t)(passed.data - whole.data) + passed.size);
    while (rest.size > 0 && isspace((unsigned char)rest.data[0])) {
        rest = text_from(rest, 1);
    }
    parser->token = (Text){rest.data, measure_token(rest)};
    return passed;
}

static bool accept(Parser *parser, const char *token)
{
    bool is_next = text_is(parser->token, token);
    if (is_next) {
        advance(parser);
    }
    return is_next;
}

static const char *advice_for(Text token)
{
    if (text_is_one_of(token, "and or not && || !")) {
        return "; use &, | and ~, as in (a > 0) & ~(b > 0)";
    }
    if (text_is_one_of(token, "if else ?")) {
        return "; use where(condition, a, b)";
    }
    return text_is(token, "=") ? "; equality is ==" : "";
}

static bool refuse_token(Parser *parser, const char *expected)
{
    Text token = parser->token;
    if (token.size == 0) {
        return REFUSE(parser, token, "expected %s, but it ends", expected);
    }
    error_set(parser->error, ERROR_BAD_ARGUMENT, "expected %s, but got '", expected);
    text_append_printable(&parser->error->message, token, false);
    buffer_printf(&parser->error->message, "'%s", advice_for(token));
    return expression_point_at(parser->expression, token, parser->error);
}

static bool add_term(Parser *parser, Term term)
{
    Expression *expression = parser->expression;
    if (expression->term_count == MAX_TERMS) {
        return REFUSE(parser, term.token, "there are more than %d names, numbers and operations",
                      MAX_TERMS);
    }
    expression->terms[expression->term_count++] = term;
    return true;
}

static size_t last_term(const Parser *parser)
{
    return parser->expression->term_count - 1;
}

/* `digits` ends in a NUL. False if it is no number, or is out of range. */
static bool read_number(const char *digits, Number *number)
{
    char *end;
    bool is_hexadecimal = text_starts_with(text_of(digits), "0x");
    if (is_hexadecimal || !strpbrk(digits, ".eE")) {
        errno = 0;
        *number = (Number){.class = CLASS_UNSIGNED,
                           .natural = strtoull(digits, &end, is_hexadecimal ? 16 : 10)};
        /* In C, 010 would be eight. */
        bool has_leading_zero = !is_hexadecimal && digits[0] == '0' && number->natural > 0;
        return *end == '\0' && errno == 0 && !has_leading_zero;
    }
    *number = (Number){.class = CLASS_FLOAT, .real = strtod(digits, &end)};
    return *end == '\0' && !isinf(number->real);
}

static bool parse_number(Parser *parser)
{
    Term term = {TERM_NUMBER, advance(parser)};
    char digits[LONGEST_NUMBER + 1] = {0};
    memcpy(digits, term.token.data, smaller(term.token.size, LONGEST_NUMBER));
    if (term.token.size > LONGEST_NUMBER || !read_number(digits, &term.number)) {
        return REFUSE(parser, term.token, "'%s' is not a number that fits 64 bits", digits);
    }
    return add_term(parser, term);
}

static bool parse_from(Parser *parser, Precedence loosest);

static bool refuse_function(Parser *parser, Text name)
{
    error_set(parser->error, ERROR_BAD_ARGUMENT, "there is no function '%.*s'; the functions are ",
              TEXT_ARGS(name));
    operation_list_functions(&parser->error->message);
    return expression_point_at(parser->expression, name, parser->error);
}

/* After the opening bracket. */
static bool parse_call(Parser *parser, Text name)
{
    Term term = {TERM_OPERATION, name, .operation = operation_function(name)};
    if (!term.operation) {
        return refuse_function(parser, name);
    }
    size_t count = 0;
    for (; !accept(parser, ")"); count++) {
        if (count > 0 && !accept(parser, ",")) {
            return refuse_token(parser, "an operator, ',' or ')'");
        }
        if (!parse_from(parser, PRECEDENCE_COMPARISON)) {
            return false;
        }
        term.operands[smaller(count, MAX_OPERANDS - 1)] = last_term(parser);
    }
    size_t wanted = term.operation->operand_count;
    if (count != wanted) {
        return REFUSE(parser, name, "%s takes %zu argument%s, not %zu", term.operation->spelling,
                      wanted, wanted == 1 ? "" : "s", count);
    }
    return add_term(parser, term);
}

static bool parse_operand(Parser *parser)
{
    const Operation *prefix = operation_prefix(parser->token);
    if (prefix) {
        Text token = advance(parser);
        return parse_from(parser, PRECEDENCE_PREFIX) &&
               add_term(parser, (Term){TERM_OPERATION, token, {0}, prefix, {last_term(parser)}});
    }
    if (accept(parser, "(")) {
        return parse_from(parser, PRECEDENCE_COMPARISON) &&
               (accept(parser, ")") || refuse_token(parser, "an operator or ')'"));
    }
    if (starts_number(parser->token)) {
        return parse_number(parser);
    }
    if (!text_is_identifier(parser->token) || text_is(parser->token, "not")) {
        return refuse_token(parser, "a name, a number or '('");
    }
    Text name = advance(parser);
    return accept(parser, "(") ? parse_call(parser, name)
                               : add_term(parser, (Term){TERM_NAME, name});
}

/* The left operand is the last term. */
static bool parse_infix(Parser *parser, const Operation *infix)
{
    Term term = {TERM_OPERATION, advance(parser), {0}, infix, {last_term(parser)}};
    /* A power groups from the right, and its exponent may have a sign. */
    bool is_power = infix->precedence == PRECEDENCE_POWER;
    if (!parse_from(parser, is_power ? PRECEDENCE_PREFIX : infix->precedence + 1)) {
        return false;
    }
    const Operation *next = operation_infix(parser->token);
    if (infix->precedence == PRECEDENCE_COMPARISON && next) {
        return REFUSE(parser, parser->token,
                      "comparisons do not chain; put each in brackets, as in (a < b) & (b < c)");
    }
    term.operands[1] = last_term(parser);
    return add_term(parser, term);
}

/* Takes as much as has no operator looser than that. */
static bool parse_from(Parser *parser, Precedence loosest)
{
    if (++parser->depth > DEEPEST_NESTING) {
        return REFUSE(parser, parser->token, "it nests deeper than %d levels", DEEPEST_NESTING);
    }
    bool sound = parse_operand(parser);
    const Operation *infix = operation_infix(parser->token);
    while (sound && infix && infix->precedence >= loosest) {
        sound = parse_infix(parser, infix);
        infix = operation_infix(parser->token);
    }
    parser->depth--;
    return sound;
}

bool expression_parse(Expression *expression, Text text, Error *error)
{
    if (text.size == 0 || text.size > LONGEST_EXPRESSION) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "an expression has 1 to %d bytes, not %zu",
                    LONGEST_EXPRESSION, text.size);
    }
    expression->text = text;
    expression->term_count = 0;
    Parser parser = {expression, {text.data, 0}, 0, error};
    advance(&parser);
    return parse_from(&parser, PRECEDENCE_COMPARISON) &&
           (parser.token.size == 0 || refuse_token(&parser, "an operator"));
}
