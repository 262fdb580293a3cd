/* PNG files, as arrays of height x width [x channels]. Levels pass as they are stored: neither
 * gamma nor a colour profile is applied. */
#pragma once

#include "client/cli/formats/reading.h"
#include "client/cli/formats/writing.h"

bool picture_read(Reading *reading, Source *source);

/* uint8 and uint16 keep their depth, and other types get 16 bits if `is_deep`. Floats go from 0 to
 * 1, and `clipped` counts those beyond. False may leave the cause in errno instead of the error. */
bool picture_write(Writing *writing, bool is_deep, FILE *stream, uint64_t *clipped);

/* libpng warns of such things as a faulty colour profile, which do not concern the levels. */
struct png_struct_def;
void picture_ignore_warning(struct png_struct_def *png, const char *message);
