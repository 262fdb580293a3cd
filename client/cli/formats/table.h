/* CSV, TSV and plain columns. docs/files.md has the rules. */
#pragma once

#include "client/cli/formats/reading.h"
#include "client/cli/formats/writing.h"

/* The text is UTF-8, or at least agrees with it on ASCII. */
bool table_read(Reading *reading, Text text);

/* A failure of the stream is left for the caller to find. */
bool table_write(Writing *writing, char delimiter, FILE *stream);
