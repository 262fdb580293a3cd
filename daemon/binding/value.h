/* An argument as a client sent it. It points into the request, which must outlive it. */
#pragma once

#include "daemon/jobs/owner.h"
#include "proto/decode.h"

typedef enum ValueKind {
    VALUE_LITERAL, /* numbers, lists and maps */
    VALUE_DATA,    /* a typed array, or raw bytes */
    VALUE_ZEROS,
    VALUE_ARRAY, /* shared or resident */
    VALUE_TEXT,  /* a built-in's expression */
    /* Only in a command list: */
    VALUE_REFERENCE, /* the name of one of its arrays, until the list puts that in its place */
    VALUE_UNSIZED,   /* such an array, which gets its size as an output that was left out does */
    VALUE_ROUND      /* the number of the round */
} ValueKind;

/* What data was before its client made a typed array of it. */
typedef enum DataOrigin {
    ORIGIN_ARRAY,
    ORIGIN_TEXT, /* decimal numbers, which round without a warning */
    ORIGIN_PICTURE
} DataOrigin;

/* A promised array that is to hold a parameter on the device, and where its memory comes from. */
typedef struct Store {
    Array *array;
    Pool *pool;
} Store;

typedef struct Value {
    ValueKind kind;
    Text name;      /* empty if it came by position */
    bool has_dtype; /* all but literals, and zeros that count the parameter's elements */
    Dtype dtype;
    Shape shape;
    bool as_raw;          /* its bytes pass, whatever the parameter's type */
    const Object *object; /* as it came */
    const Object *member; /* the same, if it came inside a map: it is for a struct's pointer */
    const Object *literal;
    const char *data;
    DataOrigin origin;
    const Object *columns; /* of data, or NULL; see columns.h */
    Array *carrier;        /* the shared array that `data` is in, if it is in one */
    Array *array;
    Array *into; /* a shared array for the output to be left in; the job keeps all three alive */
    ByteRange part;
    const Type *element; /* see Array */
    const Store *store;  /* for the first use of a command list's array */
} Value;

typedef struct Values {
    Value *items; /* the holder frees it */
    size_t count;
    bool takes_references;
    const Object *expression; /* the argument that is one, if it is text; may be NULL */
} Values;

/* Keeps `value->name`. An array is found now, and gets its type and shape from value_settle. */
bool value_read(Value *value, const Object *object, const Owner *owner, Error *error);

/* Adds those of a list, or of a map by name. `arguments` may be NULL. The arrays and zeros inside
 * their maps are added as members. */
bool values_read(Values *values, const Object *arguments, const Owner *owner, Error *error);

/* For an array that is no longer promised. Does nothing to other values. */
bool value_settle(Value *value, Error *error);

/* The whole of an array that has been made. */
Value value_of_array(Array *array);

/* The array that a map's `id` or `name` means, unless its owner has it mapped. */
Array *value_find_array(const Object *fields, const Owner *owner, Error *error);

/* The shape of nested lists, going by each one's first item. Packing checks the others. */
bool literal_shape(const Object *literal, Shape *shape, Error *error);

/* The dtype that a value has where no parameter says: whole numbers are int32, or 64 bits if
 * they need it, and other numbers float32. */
Dtype value_natural_dtype(const Value *value);

/* Such as "float32 (3, 4)", for messages and the history. */
void value_describe(const Value *value, Buffer *out);
