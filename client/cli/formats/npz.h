/* NumPy's .npz files, which are zip archives of .npy files. */
#pragma once

#include "client/cli/formats/npy.h"

/* Reads the member that was asked for, else the only one, else the one with the parameter's name.
 */
bool npz_read(Reading *reading, Source *source);

/* Stored, as numpy.savez does. False may leave the cause in errno instead of the writings' error.
 */
bool npz_write(Writing *writings, size_t count, FILE *stream);
