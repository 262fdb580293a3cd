/* The VALUE of the command line: a file, raw:FILE, -, a JSON literal or zeros:SHAPE. */
#pragma once

#include "proto/error.h"
#include "proto/text.h"

/* Splits NAME=REST. The name is empty if there is none, or if the whole word is a file's name. */
Text split_name(const char *word, const char **rest);

/* Appends it as a value of the protocol. */
bool value_to_packed(const char *word, Buffer *out, Error *error);
