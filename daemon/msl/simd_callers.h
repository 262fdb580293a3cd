/* Which functions and calls lead to a SIMD function, and so need a Site (see simd_sites.c). It goes
 * by names, so it errs towards too many. Sites belong to the thread of their Draft. */
#pragma once

#include "daemon/msl/draft.h"

typedef struct Sites {
    Draft *draft;
    NameSet callers; /* the user's functions that lead to a SIMD function */
    size_t *callees; /* see functors.h; NULL unless an operator() leads to one */
} Sites;

/* Fills in `callers` and `callees`, which the caller frees. */
void sites_find_callers(Sites *sites);

/* The ( of a call that needs a site, if `index` is the name of one; else 0. */
size_t sites_call_at(const Sites *sites, size_t index);

/* A token of the first such call, or of a call of a function object; else 0. */
size_t sites_first_call_in(const Sites *sites, const Function *function);

/* All of a struct's operator() take a site if one of them needs it. */
bool sites_is_functor_with_site(const Sites *sites, const Function *function);

/* If the token is the name in `auto name = [&](int) {...};`, the lambda's parameters and body. */
Span named_lambda(const Tokens *tokens, size_t name);
