/* The built-in operations. Each is a file in kernels/ and a planner, which turns types, shapes
 * and the device into steps. Their kernels take the same path as a user's. On the loop's thread. */
#pragma once

#include "daemon/binding/plan.h"

#define MAX_BUILTIN_PARAMETERS 4

/* Its parameters, and the names in its expression. */
#define MAX_BUILTIN_ARGUMENTS 26

typedef struct Planner Planner;

typedef struct Builtin {
    const char *name;
    const char *file;
    const char *signature; /* for people */
    const char *summary;
    const char *parameters[MAX_BUILTIN_PARAMETERS]; /* in the order of their positions */
    size_t required;                                /* the first so many */
    bool (*plan)(Planner *planner, Error *error);
    const char *expression; /* of one that is `map` with a fixed one */
    bool takes_expression;  /* as its first parameter, and values for whatever names that has */
} Builtin;

/* Ends with NULL. */
extern const Builtin *const builtins[];

const Builtin *builtin_find(Text name, Error *error);

/* Lasts as long as the process. */
Source *builtin_source(const Builtin *builtin);

/* Adds the steps to the plan's job, whose pipelines may still be building afterwards. */
bool builtin_plan(const Builtin *builtin, Plan *plan, const Values *values, Error *error);
