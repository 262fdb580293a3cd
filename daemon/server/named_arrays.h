/* What other methods need to say of resident arrays. */
#pragma once

#include "daemon/server/server.h"

/* Adds "device", and for one that has been made "type", "shape", "size" and maybe "element". */
void encode_array_facts(const Array *array, Container *map);

/* The error lists those that a stop would drop. */
bool named_arrays_check_none(const Engine *engine, Error *error);
