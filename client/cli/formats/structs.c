/* Structs, which a result has as maps, as rows with a column for each number. */
#include "client/cli/formats/npy.h"

#include <inttypes.h>

static Dtype dtype_of(const Object *type)
{
    Dtype dtype = DTYPE_RAW;
    dtype_from_name(object_text(object_at(type, 0)), &dtype);
    return dtype == DTYPE_BFLOAT16 ? DTYPE_FLOAT32 : dtype;
}

static const Object *member_name(const Object *type, size_t index)
{
    return &type->via.map.ptr[index].key;
}

/* Takes the axes of vectors, matrices and arrays off a type. */
static const Object *split_axes(const Object *type, Shape *shape)
{
    for (; object_at(type, 1) && shape->rank < MAX_RANK; type = object_at(type, 1)) {
        shape->extents[shape->rank++] = object_uint(object_at(type, 0));
    }
    return type;
}

static void describe(const Object *type, Buffer *out)
{
    if (!object_is(type, MSGPACK_OBJECT_MAP)) {
        npy_append_dtype(dtype_of(type), out);
        return;
    }
    const char *separator = "";
    buffer_append_text(out, "[");
    for (size_t index = 0; index < object_count(type); index++) {
        Shape shape = {0};
        const Object *item = split_axes(&type->via.map.ptr[index].val, &shape);
        if (object_is(item, MSGPACK_OBJECT_NIL)) {
            continue;
        }
        buffer_printf(out, "%s('%.*s', ", separator,
                      TEXT_ARGS(object_text(member_name(type, index))));
        describe(item, out);
        buffer_printf(out, "%s%s)", shape.rank ? ", " : "",
                      shape.rank ? shape_text(&shape).text : "");
        separator = ", ";
    }
    buffer_append_text(out, "]");
}

static void add_columns(const Object *type, Buffer *path, ArrayForm *form, uint64_t *row_size)
{
    size_t stem = path->size;
    if (object_is(object_at(type, 0), MSGPACK_OBJECT_STR)) {
        form_add_column(form, text_of_buffer(path), (Column){dtype_of(type), *row_size});
        *row_size += dtype_size(dtype_of(type));
    }
    for (uint64_t index = 0; index < object_uint(object_at(type, 0)); index++) {
        buffer_truncate(path, stem);
        buffer_printf(path, "[%" PRIu64 "]", index);
        add_columns(object_at(type, 1), path, form, row_size);
    }
    for (size_t index = 0; object_is(type, MSGPACK_OBJECT_MAP) && index < object_count(type);
         index++) {
        buffer_truncate(path, stem);
        buffer_printf(path, "%s%.*s", stem > 0 ? "." : "",
                      TEXT_ARGS(object_text(member_name(type, index))));
        add_columns(&type->via.map.ptr[index].val, path, form, row_size);
    }
}

/* The maps have their members in the order of the type, and so of the columns. */
static void add_numbers(const Object *value, Writing *writing, size_t *next)
{
    Number number;
    if (object_number(value, &number)) {
        Dtype dtype = form_column(&writing->form, *next)->dtype;
        char *room = buffer_extend(&writing->rows, dtype_size(dtype));
        if (room) {
            number_store(number, dtype, room);
        }
        *next = (*next + 1) % form_column_count(&writing->form);
    }
    bool is_map = object_is(value, MSGPACK_OBJECT_MAP);
    for (size_t index = 0; index < object_count(value); index++) {
        add_numbers(is_map ? &value->via.map.ptr[index].val : object_at(value, index), writing,
                    next);
    }
}

bool writing_set_structs(Writing *writing, const Object *value, const Object *type)
{
    ArrayForm *form = &writing->form;
    for (const Object *list = value;
         object_is(list, MSGPACK_OBJECT_ARRAY) && form->shape.rank + 1 < MAX_RANK;
         list = object_at(list, 0)) {
        form->shape.extents[form->shape.rank++] = object_count(list);
    }
    Buffer path = {0};
    add_columns(type, &path, form, &form->shape.extents[form->shape.rank++]);
    buffer_free(&path);
    describe(type, &writing->fields);
    if (form_column_count(form) > 0) {
        add_numbers(value, writing, &(size_t){0});
    }
    writing->part = text_of_buffer(&writing->rows);
    return (writing->rows.size > 0 ? writing->rows.size == form_size(form)
                                   : form_column_count(form) > 0 && form_size(form) == 0) ||
           FAIL(writing->error, ERROR_BAD_ARGUMENT,
                "'%.*s' holds structs that can be written only as .json", TEXT_ARGS(writing->name));
}
