/* NumPy's .npy files of plain numbers: versions 1 to 3, in either byte order and either layout. */
#pragma once

#include "proto/decode.h"

#include <stdio.h>

bool npy_has_magic(Text file);

/* The array's bytes point into the file, and are as it has them. */
typedef struct NpyFile {
    TypedArray array;
    bool is_big_endian;
    bool is_column_major;
} NpyFile;

bool npy_read(Text contents, NpyFile *file, Error *error);

/* Writes the numbers as the protocol has them. */
void npy_copy_numbers(const NpyFile *file, char *target);

/* NumPy has no bfloat16, so that is written as the float32 that it equals. Raw bytes are uint8. */
void npy_write_header(const TypedArray *array, FILE *stream);
void npy_write_numbers(Dtype dtype, Text bytes, FILE *stream);
