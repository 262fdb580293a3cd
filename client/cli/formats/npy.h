/* NumPy's .npy files: versions 1 to 3, in either byte order and layout, plain or structured. */
#pragma once

#include "client/cli/formats/reading.h"
#include "client/cli/formats/writing.h"

#define NPY_MAGIC "\x93NUMPY"
#define NPY_MAGIC_SIZE (sizeof NPY_MAGIC - 1)

/* NumPy's letter for each DtypeClass. Raw bytes are uint8. */
#define NPY_CLASS_LETTERS "ubiuf"

/* Its holder frees the form. */
typedef struct NpyHeader {
    ArrayForm form;
    Shape items; /* the form's shape without the bytes of a structured row */
    uint64_t item_size;
    bool is_big_endian; /* of plain numbers */
    bool is_column_major;
} NpyHeader;

/* Reads up to the start of the numbers. */
bool npy_read_header(Reading *reading, Source *source, NpyHeader *header);

bool npy_read(Reading *reading, Source *source);

/* False stops the writing; the sink keeps the cause. */
typedef bool NpySink(void *context, Text bytes);

/* NumPy has no bfloat16, so that is written as the float32 that it equals. */
bool npy_write(Writing *writing, NpySink *sink, void *context);

/* As in a header, such as '<f4' with the quotes. */
void npy_append_dtype(Dtype dtype, Buffer *out);
