#include "client/cli/formats/reading.h"

#include "client/cli/formats/encoding.h"
#include "client/cli/formats/npy.h"
#include "client/cli/formats/npz.h"
#include "client/cli/formats/picture.h"
#include "client/cli/formats/table.h"
#include "client/cli/formats/zip.h"
#include "client/cli/json.h"
#include "proto/encode.h"

void reading_warn(Reading *reading, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&reading->warnings, format, arguments);
    va_end(arguments);
    buffer_append_text(&reading->warnings, "\n");
}

static void encode_columns(const ArrayForm *form, Buffer *out)
{
    encode_list_of(out, form_column_count(form));
    for (size_t index = 0; index < form_column_count(form); index++) {
        Container column = encode_map(out);
        encode_string(map_entry(&column, "name"), form_column_name(form, index));
        encode_string(map_entry(&column, "dtype"), dtype_name(form_column(form, index)->dtype));
        encode_uint(map_entry(&column, "offset"), form_column(form, index)->offset);
    }
}

char *reading_make_room(Reading *reading, const ArrayForm *form)
{
    uint64_t size = form_size(form);
    uint64_t id = 0;
    char *room =
        size > LARGEST_INLINE && reading->share ? reading->share(reading, size, &id) : NULL;
    if (reading->error->code) {
        return NULL;
    }
    Container value = encode_map(reading->out);
    encode_string(map_entry(&value, "kind"), "data");
    encode_string(map_entry(&value, "dtype"), dtype_name(form->dtype));
    encode_shape(map_entry(&value, "shape"), &form->shape);
    if (form->origin) {
        encode_string(map_entry(&value, "origin"), form->origin);
    }
    if (form_column_count(form) > 0) {
        encode_columns(form, map_entry(&value, "columns"));
    }
    if (room) {
        encode_uint(map_entry(&value, "id"), id);
    } else {
        room = encode_bytes_room(map_entry(&value, "data"), size);
    }
    if (!room || form->columns.failed) {
        error_set(reading->error, ERROR_LIMIT,
                  "its %s must go in the request, where an array has to be under 4 GiB and fit in "
                  "memory",
                  size_text(size).text);
        return NULL;
    }
    return room;
}

static bool read_raw(Reading *reading, Source *source)
{
    char *room = source_allow_jumps(source)
                     ? reading_make_room(reading, &(ArrayForm){DTYPE_RAW, {1, {source->size}}})
                     : NULL;
    return room && (source_read(source, room, source->size) == source->size ||
                    REFUSE(reading, "it shrank while it was read"));
}

/* For text that is not blank. A lone number is JSON, so that it has no axis. */
static bool looks_like_json(Text text)
{
    Text line;
    Text rest = text_trim(text);
    text_next_line(&rest, &line);
    if (line.data[0] == '[' || line.data[0] == '{') {
        return true;
    }
    Buffer packed = {0};
    Error error = {0};
    bool is_one_value = rest.size == 0 && json_to_packed(line, &packed, &error);
    buffer_free(&packed);
    error_clear(&error);
    return is_one_value;
}

static bool read_utf8(Reading *reading, Text text)
{
    if (memchr(text.data, '\0', text.size)) {
        return REFUSE(reading,
                      "it is not .npy, .npz, PNG or text. Give bytes as raw:FILE; and if it is "
                      "UTF-16 without a byte order mark, save it as UTF-8");
    }
    if (text_trim(text).size == 0) {
        return REFUSE(reading, "it is empty");
    }
    bool is_json = reading->format == FORMAT_JSON || (!reading->format && looks_like_json(text));
    return is_json ? json_to_packed(text, reading->out, reading->error) : table_read(reading, text);
}

static bool read_text(Reading *reading, Source *source)
{
    Buffer converted = {0};
    Text text = source_whole(source);
    bool is_read = !reading->error->code && encoding_to_utf8(&text, &converted, reading->error) &&
                   read_utf8(reading, text);
    buffer_free(&converted);
    return is_read;
}

bool reading_run(Reading *reading, Source *source)
{
    if (reading->format == FORMAT_RAW) {
        return read_raw(reading, source);
    }
    Text start = source_peek(source, 8);
    if (text_starts_with(start, ZIP_LOCAL_HEADER) || text_starts_with(start, ZIP_END)) {
        return npz_read(reading, source);
    }
    if (reading->member.size > 0) {
        return REFUSE(reading, "it is not a .npz file, and so has no members");
    }
    if (text_starts_with(start, NPY_MAGIC)) {
        return npy_read(reading, source);
    }
    if (text_starts_with(start, "\x89PNG")) {
        return picture_read(reading, source);
    }
    if (text_starts_with(start, "\xFF\xD8\xFF") || text_starts_with(start, "\x1F\x8B")) {
        return REFUSE(reading, start.data[0] == '\x1F' ? "it is compressed; pipe it through gunzip"
                                                       : "it is a JPEG picture; save it as PNG");
    }
    if (start.size > 0 && reading->format >= FORMAT_NPY && reading->format <= FORMAT_PNG) {
        return REFUSE(reading, "it does not start as files of that format do");
    }
    return read_text(reading, source);
}
