/* What a file's name says about its format: the extension, or prefixes such as "raw:". */
#pragma once

#include "proto/text.h"

typedef enum FileFormat {
    FORMAT_UNKNOWN,
    FORMAT_RAW,
    FORMAT_NPY,
    FORMAT_NPZ,
    FORMAT_PNG,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_TSV
} FileFormat;

/* What the user has settled about a table. Zeroed, nothing is. */
typedef struct TableHints {
    char decimal_mark;
    bool has_header;
    bool has_no_header;
} TableHints;

typedef struct FileName {
    const char *path; /* the word without its prefixes */
    FileFormat format;
    TableHints hints;
} FileName;

FileName file_name_read(const char *word);
