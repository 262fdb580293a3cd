/* Python's arithmetic on untyped numbers: exact for integers, and in doubles otherwise. With it
 * `1 << 40` does not overflow, and `a * (1 / 3)` keeps the type of `a`. No state is kept. */
#pragma once

#include "daemon/builtins/operations.h"
#include "proto/error.h"
#include "proto/number.h"

/* For an operation that has an Arithmetic and takes these numbers, none of which is a bool. An
 * operation on one number ignores `right`. */
bool fold_numbers(Arithmetic arithmetic, Number left, Number right, Number *result, Error *error);
