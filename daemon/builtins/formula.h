/*
 * Gives each term of an expression its type, and writes the statements that compute them for
 * kernels/elementwise.metal. They are made from the table of operations and from numbers alone:
 * none of the expression's text is in them.
 */
#pragma once

#include "daemon/builtins/expression.h"

/* With the result and its shape, they fit Metal's 31 buffers. */
#define MAX_SLOTS 29

typedef enum MeaningKind {
    MEANING_SLOT,     /* an input of the kernel */
    MEANING_TERM,     /* the result of one of its statements */
    MEANING_CONSTANT, /* an untyped number that follows from the text */
    MEANING_NUMBER    /* one that follows from an argument, and so must stay out of the code */
} MeaningKind;

typedef struct Meaning {
    MeaningKind kind;
    Dtype dtype;   /* unless it is untyped */
    size_t index;  /* of the slot or the term */
    Number number; /* if it is untyped */
} Meaning;

/* An untyped argument, in the type in which an operation takes it. */
typedef struct Scalar {
    Dtype dtype;
    uint64_t bytes;
} Scalar;

typedef struct Formula {
    /* The caller sets these. Each term that is a name has a meaning. */
    const Expression *expression;
    Meaning *meanings;
    size_t slot_count;

    /* The scalars take the slots that follow the caller's. */
    Scalar scalars[MAX_SLOTS];
    size_t scalar_count;
    Dtype dtype;
    Buffer code;  /* on one line; the caller frees it either way */
    Text culprit; /* after a failure, the token that it concerns */
} Formula;

bool formula_write(Formula *formula, Error *error);
