#include "client/cli/output_file.h"

#include "client/cli/formats/npz.h"
#include "client/cli/formats/picture.h"
#include "client/cli/formats/table.h"
#include "client/cli/json.h"
#include "client/cli/print.h"

#include <inttypes.h>
#include <stdlib.h>

#define PART_SIZE (16 * MIB)

/* For a kept output. It has a session of its own, since the reply that names it is still in use. */
typedef struct Fetcher {
    Session session;
    const Object *id;
} Fetcher;

static Text fetch_part(Writing *writing, uint64_t offset)
{
    Fetcher *fetcher = writing->context;
    uint64_t size = smaller(form_size(&writing->form) - offset, PART_SIZE);
    Container fields = session_begin(&fetcher->session);
    encode_object(map_entry(&fields, "id"), fetcher->id);
    encode_uint(map_entry(&fields, "offset"), offset);
    encode_uint(map_entry(&fields, "size"), size);
    Text part = object_text(object_get(session_call(&fetcher->session, "array_read"), "data"));
    if (fetcher->session.error.code) {
        error_copy(writing->error, &fetcher->session.error);
    } else if (part.size != size) {
        error_set(writing->error, ERROR_SYSTEM, "the daemon sent too little of the output");
    }
    return writing->error->code ? text_of("") : part;
}

static bool begin_writing(Writing *writing, Fetcher *fetcher, const Output *output,
                          Session *session)
{
    Error *error = &session->error;
    ArrayForm *form = &writing->form;
    *writing = (Writing){output->name, .context = fetcher, .error = error};
    *fetcher = (Fetcher){{.client = session->client}, object_get(output->value, "id")};
    if (output_is_kept(output->value)) {
        writing->fetch = fetch_part;
        return decode_dtype(object_get(output->value, "type"), &form->dtype, error) &&
               decode_shape(object_get(output->value, "shape"), form->dtype, &form->shape, error);
    }
    TypedArray array;
    if (!object_as_array(output->value, &array)) {
        return writing_set_structs(writing, output->value, output->struct_type);
    }
    *form = (ArrayForm){array.dtype, array.shape};
    writing->part = array.bytes;
    return true;
}

static bool write_to_stream(void *stream, Text bytes)
{
    return fwrite(bytes.data, 1, bytes.size, stream) == bytes.size;
}

static bool write_raw(Writing *writing, FILE *stream)
{
    bool sound = form_column_count(&writing->form) == 0 ||
                 FAIL(writing->error, ERROR_BAD_ARGUMENT,
                      "'%.*s' holds structs, which come back as bytes only if they went in as "
                      "raw:FILE; write them as .npy, .csv or .json",
                      TEXT_ARGS(writing->name));
    for (Text part; sound && (part = writing_take(writing, PART_SIZE)).size > 0;) {
        sound = write_to_stream(stream, part);
    }
    return sound;
}

static bool write_picture(Writing *writing, bool is_deep, FILE *stream)
{
    uint64_t clipped = 0;
    bool is_written = picture_write(writing, is_deep, stream, &clipped);
    if (is_written && clipped > 0) {
        print_safely(stderr,
                     "metalctl: warning: %" PRIu64 " of the numbers in '%.*s' are not from 0 to 1, "
                     "and were clipped for the PNG file\n",
                     clipped, TEXT_ARGS(writing->name));
    }
    return is_written;
}

static bool write_arrays(Replacement *file, FileFormat format, Writing *writings, size_t count,
                         Session *session)
{
    FILE *stream = replacement_open(file, &session->error);
    bool is_whole = false;
    if (!stream) {
        return false;
    }
    if (format == FORMAT_NPZ) {
        is_whole = npz_write(writings, count, stream);
    } else if (format == FORMAT_NPY) {
        is_whole = npy_write(writings, write_to_stream, stream);
    } else if (format == FORMAT_PNG) {
        is_whole = write_picture(writings, session->has_deep_picture, stream);
    } else if (format == FORMAT_RAW) {
        is_whole = write_raw(writings, stream);
    } else {
        is_whole = table_write(writings, format == FORMAT_TSV ? '\t' : ',', stream);
    }
    return replacement_close(file, stream, is_whole, &session->error);
}

static bool write_json(Replacement *file, const Output *output, Error *error)
{
    if (output_is_kept(output->value)) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "'%.*s' is too large for JSON; write it as .npy",
                    TEXT_ARGS(output->name));
    }
    FILE *stream = replacement_open(file, error);
    if (stream) {
        json_write(output->value, stream);
        fputc('\n', stream);
    }
    return stream && replacement_close(file, stream, true, error);
}

bool output_file_write(Replacement *file, FileFormat format, const Output *outputs, size_t count,
                       Session *session)
{
    if (format == FORMAT_JSON) {
        return write_json(file, outputs, &session->error);
    }
    Writing *writings = calloc(count, sizeof *writings);
    Fetcher *fetchers = calloc(count, sizeof *fetchers);
    bool sound =
        (writings && fetchers) || FAIL(&session->error, ERROR_OUT_OF_MEMORY, "out of memory");
    size_t begun = 0;
    for (; sound && begun < count; begun++) {
        sound = begin_writing(&writings[begun], &fetchers[begun], &outputs[begun], session);
    }
    sound = sound && write_arrays(file, format, writings, count, session);
    for (size_t index = 0; index < begun; index++) {
        writing_free(&writings[index]);
        message_free(&fetchers[index].session.reply);
        error_clear(&fetchers[index].session.error);
    }
    free(writings);
    free(fetchers);
    return sound;
}
