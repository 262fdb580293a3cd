/* Sends messages as a C program must, through the library that METALD_METAL_RUNTIME names. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef void *Id;
typedef unsigned long Natural;

typedef struct Size {
    Natural width;
    Natural height;
    Natural depth;
} Size;

typedef struct Range {
    Natural location;
    Natural length;
} Range;

typedef void (*Function)(void);

/* Ends the program if there is no such function. */
Function runtime_function(const char *name);

#define CALL(Result, name, Parameters, ...)                                                        \
    ((Result(*) Parameters)runtime_function(name))(__VA_ARGS__)

/* Calls a function that takes nothing. */
void *runtime_result(const char *name);

void *selector(const char *name, const char *types);

#define UNWRAP(...) __VA_ARGS__

/* `Parameters` is the list of the arguments' types, in parentheses. */
#define SEND(Result, receiver, name, types, Parameters, ...)                                       \
    CALL(Result, "objc_msgSend", (Id, void *, UNWRAP Parameters), receiver, selector(name, types), \
         __VA_ARGS__)

#define ASK(Result, receiver, name, types)                                                         \
    CALL(Result, "objc_msgSend", (Id, void *), receiver, selector(name, types))

/* For messages without arguments, by what they return. */
void tell(Id receiver, const char *name);
Id object_of(Id receiver, const char *name);
Natural number_of(Id receiver, const char *name);
const char *string_of(Id receiver, const char *name);

Id class_named(const char *name);
Id item_at(Id array, Natural index);

/* It is autoreleased. */
Id string_from(const char *text);
