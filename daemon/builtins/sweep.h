/* The steps that run a formula over arrays: how the result is cut into pieces and threads, and how
 * each input is read. On the loop's thread. */
#pragma once

#include "daemon/builtins/formula.h"
#include "daemon/builtins/planner.h"

/* Inputs that are bound as BINDING_VALUE are single numbers. All are placed, and so is `out`, whose
 * shape is that of the inputs together. */
bool sweep_add_steps(Planner *planner, const Formula *formula, const Operand *inputs,
                     size_t input_count, const Operand *out, Error *error);
