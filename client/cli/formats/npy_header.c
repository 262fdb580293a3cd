/* The header of a .npy file, which is a Python dictionary. */
#include "client/cli/formats/encoding.h"
#include "client/cli/formats/npy.h"

#include <inttypes.h>

#define LONGEST_HEADER (256 * KIB)
#define MOST_DEPTH 16

/* Padding and empty fields add no column, so they need a bound of their own. */
#define MOST_FIELDS ((size_t)4 * MAX_NAMED_COLUMNS)

typedef struct Fields {
    Reading *reading;
    NpyHeader *header;
    Buffer path;
    size_t count;
} Fields;

/* Takes one value off the front, with the comma or colon after it. Empty at the end. */
static Text take_value(Text *rest)
{
    size_t size = 0;
    char quote = 0;
    for (int depth = 0; size < rest->size; size++) {
        char character = rest->data[size];
        if (quote) {
            size += character == '\\' && size + 1 < rest->size;
            quote = (char)(character == quote ? 0 : quote);
        } else if (character == '\'' || character == '"') {
            quote = character;
        } else if (depth == 0 && (character == ',' || character == ':')) {
            break;
        } else {
            depth += (memchr("([{", character, 3) != NULL) - (memchr(")]}", character, 3) != NULL);
        }
    }
    Text value = text_trim((Text){rest->data, size});
    *rest = text_trim(text_from(*rest, smaller(size + 1, rest->size)));
    return value;
}

static bool take_brackets(Text *value, const char brackets[2])
{
    bool has_them = value->size >= 2 && value->data[0] == brackets[0] &&
                    value->data[value->size - 1] == brackets[1];
    if (has_them) {
        *value = text_trim((Text){value->data + 1, value->size - 2});
    }
    return has_them;
}

/* Python 2 wrote u'name'. */
static bool take_quotes(Text *value)
{
    *value = text_from(*value, text_starts_with(*value, "u"));
    return take_brackets(value, "''") || take_brackets(value, "\"\"");
}

static bool refuse_header(Reading *reading)
{
    return REFUSE(reading, "its header is damaged, or it has more than %d axes", MAX_RANK);
}

static bool read_shape(Text value, Shape *shape)
{
    uint64_t bytes;
    if (!take_brackets(&value, "()")) {
        return false;
    }
    for (shape->rank = 0; value.size > 0; shape->rank++) {
        Text digits = take_value(&value);
        /* Python 2 wrote long integers as 3L. */
        digits.size -= digits.size > 0 && digits.data[digits.size - 1] == 'L';
        if (shape->rank == MAX_RANK || !text_to_uint(digits, &shape->extents[shape->rank])) {
            return false;
        }
    }
    return shape_bytes(shape, 1, &bytes);
}

static bool read_dtype(Reading *reading, Text name, Column *column)
{
    static const char letters[] = NPY_CLASS_LETTERS;
    uint64_t size = 0;
    Text code = text_from(name, name.size > 0 && memchr("<>|=", name.data[0], 4));
    const char *letter =
        code.size >= 2 ? memchr(letters + 1, code.data[0], sizeof letters - 2) : NULL;
    column->is_big_endian = text_starts_with(name, ">");
    return (letter && text_to_uint(text_from(code, 1), &size) &&
            dtype_from_class((DtypeClass)(letter - letters), size, &column->dtype)) ||
           REFUSE(reading,
                  "its dtype '%.*s' is not a boolean, an integer or a float of up to 64 bits",
                  TEXT_ARGS(name));
}

static bool add_column(Fields *fields, Text type, bool has_name)
{
    NpyHeader *header = fields->header;
    Column column = {.offset = header->item_size};
    uint64_t padding;
    if (!has_name && text_starts_with(type, "|V") && text_to_uint(text_from(type, 2), &padding)) {
        header->item_size += padding;
        return padding < GIB || refuse_header(fields->reading);
    }
    if (!read_dtype(fields->reading, type, &column)) {
        error_prefix(fields->reading->error, "field '%s': ", buffer_text(&fields->path));
        return false;
    }
    form_add_column(&header->form, text_of_buffer(&fields->path), column);
    header->item_size += dtype_size(column.dtype);
    return true;
}

static bool read_fields(Fields *fields, Text list, size_t depth);

/* One field, or each item of it from `axis` on. */
static bool read_items(Fields *fields, Text type, const Shape *shape, size_t axis, size_t depth)
{
    size_t stem = fields->path.size;
    if (fields->count++ > MOST_FIELDS ||
        form_column_count(&fields->header->form) == MAX_NAMED_COLUMNS) {
        return REFUSE(fields->reading,
                      "its structs hold more than %d numbers each; give their bytes as raw:FILE",
                      MAX_NAMED_COLUMNS);
    }
    if (axis == shape->rank) {
        bool has_name = stem > 0 && fields->path.data[stem - 1] != '.';
        return take_quotes(&type) ? add_column(fields, type, has_name)
                                  : read_fields(fields, type, depth + 1);
    }
    for (uint64_t index = 0; index < shape->extents[axis]; index++) {
        buffer_truncate(&fields->path, stem);
        buffer_printf(&fields->path, "[%" PRIu64 "]", index);
        if (!read_items(fields, type, shape, axis + 1, depth)) {
            return false;
        }
    }
    return true;
}

/* Each is (name, type) or (name, type, shape), and a name may be (title, name). */
static bool read_fields(Fields *fields, Text list, size_t depth)
{
    size_t stem = fields->path.size;
    if (depth > MOST_DEPTH || !take_brackets(&list, "[]")) {
        return refuse_header(fields->reading);
    }
    while (list.size > 0) {
        Text field = take_value(&list);
        bool is_sound = take_brackets(&field, "()");
        Text name = take_value(&field);
        Text type = take_value(&field);
        Shape shape = {0};
        if (take_brackets(&name, "()")) {
            take_value(&name);
        }
        if (!is_sound || !take_quotes(&name) || (field.size > 0 && !read_shape(field, &shape))) {
            return refuse_header(fields->reading);
        }
        buffer_truncate(&fields->path, stem);
        buffer_printf(&fields->path, "%s%.*s", stem > 0 ? "." : "", TEXT_ARGS(name));
        if (!read_items(fields, type, &shape, 0, depth)) {
            return false;
        }
    }
    return true;
}

static bool read_type(Reading *reading, Text type, NpyHeader *header)
{
    ArrayForm *form = &header->form;
    form->shape = header->items;
    if (take_quotes(&type)) {
        Column column = {0};
        bool is_known = read_dtype(reading, type, &column);
        form->dtype = is_known ? column.dtype : DTYPE_RAW;
        header->is_big_endian = column.is_big_endian;
        header->item_size = dtype_size(form->dtype);
        return is_known;
    }
    Fields fields = {reading, header};
    bool is_read = read_fields(&fields, type, 0);
    buffer_free(&fields.path);
    if (!is_read || form_column_count(form) == 0 || form->shape.rank == MAX_RANK) {
        return refuse_header(reading);
    }
    form->shape.extents[form->shape.rank++] = header->item_size;
    return true;
}

static bool read_dictionary(Reading *reading, Text text, NpyHeader *header)
{
    Text type = text_of("");
    Text order = type;
    Text shape = type;
    text = text_trim(text);
    for (bool is_sound = take_brackets(&text, "{}"); is_sound && text.size > 0;) {
        Text key = take_value(&text);
        Text value = take_value(&text);
        is_sound = take_quotes(&key);
        type = text_is(key, "descr") ? value : type;
        order = text_is(key, "fortran_order") ? value : order;
        shape = text_is(key, "shape") ? value : shape;
    }
    uint64_t size;
    header->is_column_major = text_is(order, "True");
    return (text_is_one_of(order, "True False") && read_shape(shape, &header->items) &&
            read_type(reading, type, header) &&
            shape_bytes(&header->items, header->item_size, &size)) ||
           refuse_header(reading);
}

static bool read_exactly(Reading *reading, Source *source, void *target, size_t size)
{
    return source_read(source, target, size) == size ||
           REFUSE(reading, "it is cut short, inside its header");
}

bool npy_read_header(Reading *reading, Source *source, NpyHeader *header)
{
    char start[NPY_MAGIC_SIZE + 2];
    uint32_t length = 0;
    if (!read_exactly(reading, source, start, sizeof start)) {
        return false;
    }
    unsigned version = (unsigned char)start[NPY_MAGIC_SIZE];
    if (memcmp(start, NPY_MAGIC, NPY_MAGIC_SIZE) != 0 || version < 1 || version > 3) {
        return REFUSE(reading, "it is not a .npy file of version 1, 2 or 3");
    }
    if (!read_exactly(reading, source, &length, version == 1 ? sizeof(uint16_t) : sizeof length)) {
        return false;
    }
    Buffer text = {0};
    Buffer converted = {0};
    bool is_read = length <= LONGEST_HEADER && buffer_extend(&text, length) &&
                   read_exactly(reading, source, text.data, length);
    bool is_latin = is_read && version < 3 && !text_is_ascii(text_of_buffer(&text));
    is_read = is_read &&
              (!is_latin ||
               encoding_convert(text_of_buffer(&text), "ISO-8859-1", &converted, reading->error)) &&
              read_dictionary(reading, text_of_buffer(is_latin ? &converted : &text), header);
    buffer_free(&text);
    buffer_free(&converted);
    return is_read || refuse_header(reading);
}
