/*
 * How a kernel's expressions change from one thread to the next along x. It goes by names and knows
 * no types, so an answer is a guess: use it only to choose between forms that mean the same.
 *
 * Slopes belong to one thread, and borrow the tokens.
 */
#pragma once

#include "daemon/msl/kernels.h"

typedef enum Slope {
    SLOPE_FLAT,
    SLOPE_POSITION, /* the thread's x itself, or a vector that starts with it */
    SLOPE_UNIT,     /* that, plus something flat */
    SLOPE_UNKNOWN
} Slope;

typedef struct SlopedVariable {
    size_t name;
    size_t scope_end;
    Slope slope;
    bool starts_constant;
} SlopedVariable;

typedef struct Slopes {
    const Tokens *tokens;
    SlopedVariable *variables; /* in the order of the source; the caller frees them */
    size_t count;
} Slopes;

Slopes slopes_find(const Tokens *tokens, const Function *kernel, const KernelInputs *inputs);

Slope slope_of(const Slopes *slopes, Span expression);

/* Whether it names no parameter of the kernel, nor a variable that starts from one. */
bool seems_constant(const Slopes *slopes, Span code);
