/* Finds the calls of function objects, such as `combine(a, b)` after `Op combine;`, by the names of
 * the variables that are in sight. A call that it misses or mistakes does not compile. */
#pragma once

#include "daemon/msl/outline.h"

/* For each token that opens such a call, the first token of what is called; else 0. The caller
 * frees the array. */
size_t *functors_find_calls(const Tokens *tokens, const Outline *outline)
    __attribute__((returns_nonnull));
