/* NumPy's .npy files of plain numbers: versions 1 to 3, in either byte order and either layout. */
#pragma once

#include "proto/decode.h"

#include <stdio.h>

bool npy_has_magic(Text file);

/* Appends it as a typed array of the protocol. */
bool npy_to_packed(Text file, Buffer *out, Error *error);

/* NumPy has no bfloat16, so that is written as the float32 that it equals. Raw bytes are uint8. */
void npy_write(const TypedArray *array, FILE *stream);
