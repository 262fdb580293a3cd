/*
 * A function that takes a Site (see simd_sites.c) may be passed by its address, usually as a
 * template argument. Then the function types that could hold it need a Site too, and so do the
 * other functions that they could hold. Types are not known here, so "could" goes by the number of
 * parameters. Where that errs, the types no longer match and the compiler says so.
 */
#pragma once

#include "daemon/msl/draft.h"

/* Adds those functions, types, and parameters of those types to `callers`. Returns whether it grew.
 */
bool function_types_spread_sites(const Draft *draft, NameSet *callers);

/* If the token is the name in `void (*name)(int)` or `typedef void (name)(int)`, the ( of the
 * parameters; else 0. */
size_t function_type_parameters(const Tokens *tokens, size_t name);
