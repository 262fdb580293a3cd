/* Numbers as people and spreadsheets write them in a table's cells. No state is kept. */
#pragma once

#include "proto/number.h"

/* `mark` is the decimal mark, '.' or ','. The other one, a space or an apostrophe may stand between
 * thousands. A whole number is CLASS_SIGNED if it has a minus sign, also if it is -0. */
bool numeral_read(Text cell, char mark, Number *number);

/* The same for digits as programs write them, at the start of a text. Returns their end, or NULL.
 */
const char *numeral_read_plain(const char *start, const char *end, char mark, Number *number);

/* With either decimal mark. */
bool numeral_is_number(Text cell);

/* Such as NA or #DIV/0!, which stands where a number is missing. */
bool numeral_is_placeholder(Text cell);

/* Such as 12kg or $5, which is more likely a spoilt number than a name. */
bool numeral_starts_like_one(Text cell);
