#include "client/cli/output_file.h"

#include "client/cli/formats/npz.h"
#include "client/cli/formats/picture.h"
#include "client/cli/formats/table.h"
#include "client/cli/json.h"
#include "client/cli/print.h"
#include "client/cli/progress.h"

#include <inttypes.h>
#include <stdlib.h>

static Text fetch_part(Writing *writing, uint64_t offset)
{
    return kept_fetch(writing->context, offset);
}

static bool begin_writing(Writing *writing, KeptOutput *kept, const Output *output,
                          Session *session)
{
    ArrayForm *form = &writing->form;
    *writing = (Writing){output->name, .context = kept, .count = progress_count_bytes,
                         .error = &session->error};
    if (output_is_kept(output->value)) {
        bool is_open = kept_open(kept, output->value, session);
        *form = (ArrayForm){kept->array.dtype, kept->array.shape};
        writing->fetch = fetch_part;
        return is_open;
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
    for (Text part; sound && (part = writing_take(writing, SIZE_MAX)).size > 0;) {
        sound = write_to_stream(stream, part);
    }
    return sound;
}

static void warn_of_clipping(const Writing *writing, uint64_t clipped)
{
    print_safely(stderr,
                 "metalctl: warning: %" PRIu64 " of the numbers in '%.*s' are not from 0 to 1, and "
                 "were clipped for the PNG file\n",
                 clipped, TEXT_ARGS(writing->name));
}

/* Standard output shows no progress, since it may be the same terminal. */
static FILE *open_file(Replacement *file, Error *error)
{
    FILE *stream = replacement_open(file, error);
    if (stream && stream != stdout) {
        progress_begin("writing %s", file->path);
    }
    return stream;
}

static bool close_file(const Replacement *file, FILE *stream, bool is_whole, Error *error)
{
    bool is_shown = stream != stdout;
    bool is_closed = replacement_close(file, stream, is_whole, error);
    if (is_shown) {
        progress_end();
    }
    return is_closed;
}

static bool write_arrays(Replacement *file, FileFormat format, Writing *writings, size_t count,
                         Session *session)
{
    FILE *stream = open_file(file, &session->error);
    bool is_whole = false;
    uint64_t clipped = 0;
    if (!stream) {
        return false;
    }
    if (format == FORMAT_NPZ) {
        is_whole = npz_write(writings, count, stream);
    } else if (format == FORMAT_NPY) {
        is_whole = npy_write(writings, write_to_stream, stream);
    } else if (format == FORMAT_PNG) {
        is_whole = picture_write(writings, session->has_deep_picture, stream, &clipped);
    } else if (format == FORMAT_RAW) {
        is_whole = write_raw(writings, stream);
    } else {
        is_whole = table_write(writings, format == FORMAT_TSV ? '\t' : ',', stream);
    }
    is_whole = close_file(file, stream, is_whole, &session->error);
    if (is_whole && clipped > 0) {
        warn_of_clipping(writings, clipped);
    }
    return is_whole;
}

static bool write_json(Replacement *file, const Output *output, Error *error)
{
    if (output_is_kept(output->value)) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "'%.*s' is too large for JSON; write it as .npy",
                    TEXT_ARGS(output->name));
    }
    FILE *stream = open_file(file, error);
    if (stream) {
        json_write(output->value, stream);
        fputc('\n', stream);
    }
    return stream && close_file(file, stream, true, error);
}

bool output_file_write(Replacement *file, FileFormat format, const Output *outputs, size_t count,
                       Session *session)
{
    if (format == FORMAT_JSON) {
        return write_json(file, outputs, &session->error);
    }
    Writing *writings = calloc(count, sizeof *writings);
    KeptOutput *kept = calloc(count, sizeof *kept);
    bool sound = (writings && kept) || FAIL(&session->error, ERROR_OUT_OF_MEMORY, "out of memory");
    size_t begun = 0;
    for (; sound && begun < count; begun++) {
        sound = begin_writing(&writings[begun], &kept[begun], &outputs[begun], session);
    }
    sound = sound && write_arrays(file, format, writings, count, session);
    for (size_t index = 0; index < begun; index++) {
        writing_free(&writings[index]);
        kept_close(&kept[index]);
    }
    free(writings);
    free(kept);
    return sound;
}
