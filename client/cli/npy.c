#include "client/cli/npy.h"

#include <inttypes.h>

#define MAGIC "\x93NUMPY"
#define MAGIC_SIZE (sizeof MAGIC - 1)
#define HEADER_ALIGNMENT 64

/* NumPy's letter for each DtypeClass. */
static const char class_letters[] = {[CLASS_RAW] = 'u',
                                     [CLASS_BOOL] = 'b',
                                     [CLASS_SIGNED] = 'i',
                                     [CLASS_UNSIGNED] = 'u',
                                     [CLASS_FLOAT] = 'f'};

bool npy_has_magic(Text file)
{
    return text_starts_with(file, MAGIC);
}

/* The header is a Python dictionary with three keys. Gives the text from a key's value on. */
static Text value_of(Text header, const char *key)
{
    size_t found = text_find(header, key);
    Text rest = found == SIZE_MAX ? (Text){"", 0} : text_from(header, found);
    size_t colon = text_find(rest, ":");
    return colon == SIZE_MAX ? (Text){"", 0} : text_trim(text_from(rest, colon + 1));
}

static bool read_dtype(Text value, NpyFile *file, Error *error)
{
    if (text_starts_with(value, "[")) {
        return FAIL(error, ERROR_BAD_ARGUMENT,
                    "it is a structured array; pass structs as JSON, or their bytes as raw:FILE");
    }
    Text name = value.size > 0 ? text_from(value, 1) : value;
    name.size = smaller(name.size, smaller(text_find(name, "'"), text_find(name, "\"")));
    uint64_t size = 0;
    const char *letter = name.size >= 3 && strchr("<>|=", name.data[0])
                             ? memchr(class_letters + 1, name.data[1], sizeof class_letters - 1)
                             : NULL;
    file->is_big_endian = text_starts_with(name, ">");
    return (letter && text_to_uint(text_from(name, 2), &size) &&
            dtype_from_class((DtypeClass)(letter - class_letters), size, &file->array.dtype)) ||
           FAIL(error, ERROR_BAD_ARGUMENT,
                "its dtype '%.*s' is not a boolean, an integer or a float of up to 64 bits",
                TEXT_ARGS(name));
}

static bool read_shape(Text value, Shape *shape)
{
    size_t close = text_find(value, ")");
    if (!text_starts_with(value, "(") || close == SIZE_MAX) {
        return false;
    }
    Text rest = text_trim((Text){value.data + 1, close - 1});
    for (shape->rank = 0; rest.size > 0; shape->rank++) {
        size_t comma = smaller(text_find(rest, ","), rest.size);
        Text digits = text_trim((Text){rest.data, comma});
        /* Python 2 wrote long integers as 3L. */
        digits.size -= digits.size > 0 && digits.data[digits.size - 1] == 'L';
        if (shape->rank == MAX_RANK || !text_to_uint(digits, &shape->extents[shape->rank])) {
            return false;
        }
        rest = text_trim(text_from(rest, smaller(comma + 1, rest.size)));
    }
    return true;
}

static bool split_file(Text contents, Text *header, Text *data, Error *error)
{
    unsigned version = contents.size > MAGIC_SIZE ? (unsigned char)contents.data[MAGIC_SIZE] : 1;
    if (version < 1 || version > 3) {
        return FAIL(error, ERROR_BAD_ARGUMENT,
                    "it is a .npy file of version %u, and 1 to 3 are known", version);
    }
    size_t length_size = version == 1 ? sizeof(uint16_t) : sizeof(uint32_t);
    size_t start = MAGIC_SIZE + 2 + length_size;
    uint32_t length = 0;
    if (contents.size >= start) {
        memcpy(&length, contents.data + start - length_size, length_size);
    }
    if (contents.size < start + length) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "it is cut short, inside its header");
    }
    *header = (Text){contents.data + start, length};
    *data = text_from(contents, start + length);
    return true;
}

bool npy_read(Text contents, NpyFile *file, Error *error)
{
    TypedArray *array = &file->array;
    Text header;
    uint64_t size;
    if (!split_file(contents, &header, &array->bytes, error) ||
        !read_dtype(value_of(header, "descr"), file, error)) {
        return false;
    }
    Text order = value_of(header, "fortran_order");
    file->is_column_major = text_starts_with(order, "True");
    if (!(file->is_column_major || text_starts_with(order, "False")) ||
        !read_shape(value_of(header, "shape"), &array->shape) ||
        !shape_bytes(&array->shape, dtype_size(array->dtype), &size)) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "its header is damaged, or it has more than %d axes",
                    MAX_RANK);
    }
    return size == array->bytes.size ||
           FAIL(error, ERROR_BAD_ARGUMENT,
                "it is %s: %s of shape %s takes %" PRIu64 " bytes, and it has %zu",
                size > array->bytes.size ? "cut short" : "longer than its header says",
                dtype_name(array->dtype), shape_text(&array->shape).text, size, array->bytes.size);
}

/* Writes the axes from `axis` on in row-major order. Returns the end of what it wrote. */
static char *copy_from_columns(const TypedArray *array, size_t axis, const char *source,
                               uint64_t stride, char *target)
{
    if (axis == array->shape.rank) {
        memcpy(target, source, dtype_size(array->dtype));
        return target + dtype_size(array->dtype);
    }
    uint64_t extent = array->shape.extents[axis];
    for (uint64_t index = 0; index < extent; index++) {
        target =
            copy_from_columns(array, axis + 1, source + index * stride, stride * extent, target);
    }
    return target;
}

static void reverse_each(char *bytes, size_t total, size_t size)
{
    for (char *number = bytes; number < bytes + total; number += size) {
        for (size_t low = 0, high = size - 1; low < high; low++, high--) {
            char kept = number[low];
            number[low] = number[high];
            number[high] = kept;
        }
    }
}

void npy_copy_numbers(const NpyFile *file, char *target)
{
    const TypedArray *array = &file->array;
    if (array->bytes.size == 0) {
        return;
    }
    if (file->is_column_major) {
        copy_from_columns(array, 0, array->bytes.data, dtype_size(array->dtype), target);
    } else {
        memcpy(target, array->bytes.data, array->bytes.size);
    }
    if (file->is_big_endian) {
        reverse_each(target, array->bytes.size, dtype_size(array->dtype));
    }
}

void npy_write_header(const TypedArray *array, FILE *stream)
{
    Dtype dtype = array->dtype == DTYPE_BFLOAT16 ? DTYPE_FLOAT32 : array->dtype;
    char header[sizeof(ShapeText) + 128];
    int used = snprintf(header, sizeof header,
                        "{'descr': '%c%c%zu', 'fortran_order': False, 'shape': %s, }",
                        dtype_size(dtype) > 1 ? '<' : '|', class_letters[dtype_class(dtype)],
                        dtype_size(dtype), shape_text(&array->shape).text);
    size_t start = MAGIC_SIZE + 4;
    int length = (int)(round_up(start + (size_t)used + 1, HEADER_ALIGNMENT) - start);
    fprintf(stream, MAGIC "%c%c%c%c%-*s\n", 1, 0, length & 0xFF, length >> 8, length - 1, header);
}

void npy_write_numbers(Dtype dtype, Text bytes, FILE *stream)
{
    if (dtype != DTYPE_BFLOAT16) {
        fwrite(bytes.data, 1, bytes.size, stream);
    }
    for (size_t offset = 0; dtype == DTYPE_BFLOAT16 && offset < bytes.size; offset += 2) {
        fwrite((char[]){0, 0, bytes.data[offset], bytes.data[offset + 1]}, 1, sizeof(float),
               stream);
    }
}
