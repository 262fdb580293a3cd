/* An argument as a client sent it. It points into the request, which must outlive it. */
#pragma once

#include "daemon/jobs/owner.h"
#include "proto/decode.h"

typedef enum ValueKind {
    VALUE_LITERAL, /* numbers, lists and maps */
    VALUE_DATA,    /* a typed array, or raw bytes */
    VALUE_ZEROS,
    VALUE_ARRAY /* shared or resident */
} ValueKind;

typedef struct Value {
    ValueKind kind;
    Text name;      /* empty if it came by position */
    bool has_dtype; /* all but literals, and zeros that count the parameter's elements */
    Dtype dtype;
    Shape shape;
    bool as_raw; /* its bytes pass, whatever the parameter's type */
    const Object *literal;
    const char *data;
    Array *array; /* the job keeps it alive */
} Value;

typedef struct Values {
    Value *items; /* the holder frees it */
    size_t count;
} Values;

/* Adds those of a list, or of a map by name. `arguments` may be NULL. */
bool values_read(Values *values, const Object *arguments, const Owner *owner, Error *error);

/* The shape of nested lists, going by each one's first item. Packing checks the others. */
bool literal_shape(const Object *literal, Shape *shape, Error *error);

/* The dtype that a value has where no parameter says: whole numbers are int32, or 64 bits if
 * they need it, and other numbers float32. */
Dtype value_natural_dtype(const Value *value);

/* Such as "float32 (3, 4)", for messages and the history. */
void value_describe(const Value *value, Buffer *out);
