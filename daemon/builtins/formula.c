#include "daemon/builtins/formula.h"

#include "daemon/builtins/folding.h"
#include "daemon/builtins/promotion.h"

#include <inttypes.h>

/* An operation, and what it is applied to. */
typedef struct Application {
    const Operation *operation;
    Meaning operands[MAX_OPERANDS];
    Dtype common; /* of the operands, apart from a condition */
} Application;

static bool is_untyped(const Meaning *meaning)
{
    return meaning->kind == MEANING_CONSTANT || meaning->kind == MEANING_NUMBER;
}

static bool has_trait(const Application *application, Trait trait)
{
    return (application->operation->traits & trait) != 0;
}

static bool is_float(Dtype dtype)
{
    return dtype_class(dtype) == CLASS_FLOAT;
}

/* Whether it works in float32, whatever the integers that it is given. */
static bool divides_without_typed_floats(const Application *application)
{
    bool has_float = false;
    for (size_t index = 0; index < application->operation->operand_count; index++) {
        has_float |= !is_untyped(&application->operands[index]) &&
                     is_float(application->operands[index].dtype);
    }
    return has_trait(application, TRAIT_DIVIDES) && !has_float;
}

/* DTYPE_RAW stands for no type yet. */
static bool promote_by_operand(Application *application, const Meaning *operand, Error *error)
{
    if (is_untyped(operand) && application->common != DTYPE_RAW) {
        return promote_with_number(application->common, operand->number, &application->common,
                                   error);
    }
    Dtype own = is_untyped(operand) ? number_natural_dtype(operand->number) : operand->dtype;
    own = has_trait(application, TRAIT_IN_FLOATS) ? promote_to_float(own) : own;
    return promote(application->common == DTYPE_RAW ? own : application->common, own,
                   &application->common, error);
}

static bool find_common_dtype(Application *application, Error *error)
{
    application->common = divides_without_typed_floats(application) ? DTYPE_FLOAT32 : DTYPE_RAW;
    /* The typed operands come first, since the others adapt to them. */
    for (int untyped = 0; untyped <= 1; untyped++) {
        for (size_t index = has_trait(application, TRAIT_HAS_CONDITION);
             index < application->operation->operand_count; index++) {
            const Meaning *operand = &application->operands[index];
            if (is_untyped(operand) == untyped &&
                !promote_by_operand(application, operand, error)) {
                return false;
            }
        }
    }
    if (application->common == DTYPE_BOOL && has_trait(application, TRAIT_BOOL_AS_INT8)) {
        application->common = DTYPE_INT8;
    }
    return true;
}

static bool check_dtype(const Application *application, Dtype dtype, Error *error)
{
    const char *spelling = application->operation->spelling;
    if (dtype == DTYPE_BOOL && has_trait(application, TRAIT_NO_BOOLS)) {
        return FAIL(error, ERROR_BAD_ARGUMENT,
                    "'%s' does not take bools; for those there are ^ and ~, or a cast to int8",
                    spelling);
    }
    return !is_float(dtype) || !has_trait(application, TRAIT_NO_FLOATS) ||
           FAIL(error, ERROR_BAD_ARGUMENT,
                "'%s' takes integers or bools, not %s; a comparison beside it needs brackets",
                spelling, dtype_name(dtype));
}

static bool can_fold(const Application *application)
{
    bool can = application->operation->arithmetic != ARITHMETIC_NONE;
    for (size_t index = 0; index < application->operation->operand_count; index++) {
        const Meaning *operand = &application->operands[index];
        can = can && is_untyped(operand) && operand->number.class != CLASS_BOOL;
    }
    return can;
}

static bool fold(const Application *application, Meaning *result, Error *error)
{
    const Meaning *left = application->operands;
    const Meaning *right = &application->operands[application->operation->operand_count - 1];
    bool is_constant = left->kind == MEANING_CONSTANT && right->kind == MEANING_CONSTANT;
    *result = (Meaning){is_constant ? MEANING_CONSTANT : MEANING_NUMBER};
    return check_dtype(application, number_natural_dtype(left->number), error) &&
           check_dtype(application, number_natural_dtype(right->number), error) &&
           fold_numbers(application->operation->arithmetic, left->number, right->number,
                        &result->number, error);
}

/* As in NumPy, the two commonest powers are exact and cheap. */
static bool simplify_power(Application *application, Error *error)
{
    const Meaning *exponent = &application->operands[1];
    if (application->operation->arithmetic != ARITHMETIC_POWER || !is_untyped(exponent)) {
        return true;
    }
    double real = number_as_real(exponent->number).real;
    if (real == 2 || real == 0.5) {
        application->operation = operation_function(text_of(real == 2 ? "square" : "sqrt"));
    }
    return is_float(application->common) || real >= 0 ||
           FAIL(error, ERROR_BAD_ARGUMENT,
                "integers have no negative powers; write the exponent as a float");
}

/* The type of the function's own parameters. */
static Dtype working_dtype(const Application *application)
{
    if (is_float(application->common) || is_float(application->operation->cast)) {
        return DTYPE_FLOAT32;
    }
    if (has_trait(application, TRAIT_WRAPS)) {
        return dtype_size(application->common) == sizeof(uint64_t) ? DTYPE_UINT64 : DTYPE_UINT32;
    }
    return application->common;
}

/* A narrow float comes as the float32 that equals it. */
static bool make_scalar(Number number, Dtype dtype, Scalar *scalar, Error *error)
{
    *scalar = (Scalar){is_float(dtype) ? DTYPE_FLOAT32 : dtype};
    uint64_t rounded = 0;
    if (dtype == DTYPE_BOOL) {
        scalar->bytes = number_as_real(number).real != 0;
        return true;
    }
    if (number_store(is_float(dtype) ? number_as_real(number) : number, dtype, &rounded) ==
        CONVERSION_CHANGED) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "the number %s does not fit %s",
                    number_text(number, DTYPE_FLOAT64).text, dtype_name(dtype));
    }
    number_store(number_load(dtype, &rounded), scalar->dtype, &scalar->bytes);
    return true;
}

static bool write_number(Formula *formula, const Meaning *meaning, Dtype dtype, Error *error)
{
    Scalar scalar;
    if (!make_scalar(meaning->number, dtype, &scalar, error)) {
        return false;
    }
    size_t slot = formula->slot_count + formula->scalar_count;
    if (meaning->kind == MEANING_NUMBER && slot < MAX_SLOTS) {
        formula->scalars[formula->scalar_count++] = scalar;
        buffer_printf(&formula->code, "in.slot%zu", slot);
    } else if (is_float(dtype)) {
        buffer_printf(&formula->code, "as_type<float>(%" PRIu64 "u)", scalar.bytes);
    } else {
        buffer_printf(&formula->code, "%s(%" PRIu64 "ul)", dtype_metal_name(dtype), scalar.bytes);
    }
    return true;
}

static void open_call(Formula *formula, const char *function)
{
    buffer_append_text(&formula->code, function);
    buffer_append_text(&formula->code, "(");
}

/* A typed operand needs no stop at `dtype`, which holds it exactly unless that is float32. */
static bool write_operand(Formula *formula, const Meaning *meaning, Dtype dtype, Dtype working,
                          Error *error)
{
    open_call(formula, dtype_metal_name(working));
    if (!is_untyped(meaning)) {
        buffer_printf(&formula->code, meaning->kind == MEANING_SLOT ? "in.slot%zu" : "term%zu",
                      meaning->index);
    } else if (!write_number(formula, meaning, dtype, error)) {
        return false;
    }
    buffer_append_text(&formula->code, ")");
    return true;
}

static Dtype result_dtype(const Application *application)
{
    if (application->operation->cast != DTYPE_RAW) {
        return application->operation->cast;
    }
    return has_trait(application, TRAIT_GIVES_BOOL) ? DTYPE_BOOL : application->common;
}

static bool write_statement(Formula *formula, const Application *application, const Meaning *result,
                            Error *error)
{
    const char *type = dtype_metal_name(result->dtype);
    bool changes_nothing = has_trait(application, TRAIT_ROUNDS) && !is_float(application->common);
    buffer_printf(&formula->code, "const %s term%zu = %s(", type, result->index, type);
    open_call(formula, changes_nothing ? "operation::same" : application->operation->function);
    for (size_t index = 0; index < application->operation->operand_count; index++) {
        bool is_condition = index == 0 && has_trait(application, TRAIT_HAS_CONDITION);
        buffer_append_text(&formula->code, index > 0 ? ", " : "");
        if (!write_operand(formula, &application->operands[index],
                           is_condition ? DTYPE_BOOL : application->common,
                           is_condition ? DTYPE_BOOL : working_dtype(application), error)) {
            return false;
        }
    }
    buffer_append_text(&formula->code, ")); ");
    return true;
}

static bool write_operation(Formula *formula, size_t index, Error *error)
{
    const Term *term = &formula->expression->terms[index];
    Meaning *result = &formula->meanings[index];
    Application application = {term->operation};
    for (size_t operand = 0; operand < term->operation->operand_count; operand++) {
        application.operands[operand] = formula->meanings[term->operands[operand]];
    }
    if (can_fold(&application)) {
        return fold(&application, result, error);
    }
    if (!find_common_dtype(&application, error) ||
        !check_dtype(&application, application.common, error) ||
        !simplify_power(&application, error)) {
        return false;
    }
    *result = (Meaning){MEANING_TERM, result_dtype(&application), index};
    return write_statement(formula, &application, result, error);
}

static bool write_return(Formula *formula, const Meaning *whole, Error *error)
{
    formula->dtype = is_untyped(whole) ? number_natural_dtype(whole->number) : whole->dtype;
    buffer_append_text(&formula->code, "return ");
    bool is_written = write_operand(formula, whole, formula->dtype, formula->dtype, error);
    buffer_append_text(&formula->code, ";");
    return is_written;
}

bool formula_write(Formula *formula, Error *error)
{
    const Expression *expression = formula->expression;
    for (size_t index = 0; index < expression->term_count; index++) {
        const Term *term = &expression->terms[index];
        formula->culprit = term->token;
        if (term->kind == TERM_NUMBER) {
            formula->meanings[index] = (Meaning){MEANING_CONSTANT, .number = term->number};
        } else if (term->kind == TERM_OPERATION && !write_operation(formula, index, error)) {
            return false;
        }
    }
    return write_return(formula, &formula->meanings[expression->term_count - 1], error);
}
