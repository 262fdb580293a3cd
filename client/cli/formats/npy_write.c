#include "client/cli/formats/npy.h"

#define HEADER_ALIGNMENT 64
#define PART_SIZE (16 * MIB)
#define NUMBERS_WIDENED 4096

void npy_append_dtype(Dtype dtype, Buffer *out)
{
    dtype = dtype == DTYPE_BFLOAT16 ? DTYPE_FLOAT32 : dtype;
    buffer_printf(out, "'%c%c%zu'", dtype_size(dtype) > 1 ? '<' : '|',
                  NPY_CLASS_LETTERS[dtype_class(dtype)], dtype_size(dtype));
}

static void append_dictionary(const Writing *writing, Buffer *out)
{
    Shape shape = writing->form.shape;
    buffer_append_text(out, "{'descr': ");
    if (writing->fields.size > 0) {
        buffer_append_text(out, buffer_text(&writing->fields));
        shape.rank--;
    } else {
        npy_append_dtype(writing->form.dtype, out);
    }
    buffer_printf(out, ", 'fortran_order': False, 'shape': %s, }", shape_text(&shape).text);
}

/* The oldest that will do: 2 has longer headers, and 3 has them in UTF-8. */
static char version_for(Text dictionary)
{
    if (!text_is_ascii(dictionary)) {
        return 3;
    }
    return dictionary.size + HEADER_ALIGNMENT > UINT16_MAX ? 2 : 1;
}

static bool write_header(const Writing *writing, NpySink *sink, void *context)
{
    Buffer dictionary = {0};
    Buffer header = {0};
    append_dictionary(writing, &dictionary);
    char version = version_for(text_of_buffer(&dictionary));
    size_t length_size = version == 1 ? sizeof(uint16_t) : sizeof(uint32_t);
    size_t start = NPY_MAGIC_SIZE + 2 + length_size;
    uint32_t length = (uint32_t)(round_up(start + dictionary.size + 1, HEADER_ALIGNMENT) - start);
    buffer_printf(&header, NPY_MAGIC "%c%c", version, 0);
    buffer_append(&header, &length, length_size);
    buffer_printf(&header, "%-*s\n", (int)length - 1, buffer_text(&dictionary));
    bool is_written = header.failed || dictionary.failed || writing->fields.failed
                          ? FAIL(writing->error, ERROR_OUT_OF_MEMORY, "out of memory")
                          : sink(context, text_of_buffer(&header));
    buffer_free(&dictionary);
    buffer_free(&header);
    return is_written;
}

/* A bfloat16 is the upper half of a float32. */
static bool write_widened(Text part, NpySink *sink, void *context)
{
    char wide[NUMBERS_WIDENED * sizeof(float)] = {0};
    for (size_t offset = 0; offset + 1 < part.size; offset += 2) {
        memcpy(wide + 2 * offset + 2, part.data + offset, 2);
    }
    return sink(context, (Text){wide, 2 * part.size});
}

bool npy_write(Writing *writing, NpySink *sink, void *context)
{
    bool widens = writing->form.dtype == DTYPE_BFLOAT16;
    size_t most = widens ? NUMBERS_WIDENED * sizeof(uint16_t) : PART_SIZE;
    bool is_written = write_header(writing, sink, context);
    for (Text part; is_written && (part = writing_take(writing, most)).size > 0;) {
        is_written = widens ? write_widened(part, sink, context) : sink(context, part);
    }
    return is_written && !writing->error->code;
}
