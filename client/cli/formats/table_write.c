#include "client/cli/formats/table.h"

static void write_cell(const char *text, bool is_last, char delimiter, FILE *stream)
{
    fputs(text, stream);
    fputc(is_last ? '\n' : delimiter, stream);
}

bool table_write(Writing *writing, char delimiter, FILE *stream)
{
    const ArrayForm *form = &writing->form;
    size_t named = form_column_count(form);
    if (form->shape.rank > 2) {
        Shape shape = form->shape;
        shape.rank -= named > 0;
        return FAIL(writing->error, ERROR_BAD_ARGUMENT,
                    "a table has rows and columns, and '%.*s' has the shape %s; write it as .npy "
                    "or .json",
                    TEXT_ARGS(writing->name), shape_text(&shape).text);
    }
    /* The names are those of members, which need no quotes and cannot be formulas. */
    for (size_t column = 0; column < named; column++) {
        write_cell(form_column_name(form, column), column + 1 == named, delimiter, stream);
    }
    uint64_t width = named ? named : form->shape.rank == 2 ? form->shape.extents[1] : 1;
    uint64_t size = form_size(form);
    while (writing->taken < size && !writing->error->code && !ferror(stream)) {
        for (uint64_t column = 0; column < width; column++) {
            Dtype dtype = named ? form_column(form, column)->dtype : form->dtype;
            /* A 16-bit float is given as the float32 that it equals, for readers without one. */
            NumberText text = number_text(writing_take_number(writing, dtype), DTYPE_FLOAT32);
            write_cell(text.text, column + 1 == width, delimiter, stream);
        }
    }
    return !writing->error->code;
}
