#include "client/cli/outputs.h"

#include "client/cli/json.h"
#include "client/cli/npy.h"
#include "client/cli/values.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

/* A larger output is fetched in parts, so that nobody holds all of it in a message. */
#define LARGEST_IN_REPLY (256 * MIB)
#define PART_SIZE (16 * MIB)

/* What follows the @, or NULL for a file. */
static const char *array_name_in(const char *word, Text *parameter)
{
    const char *place;
    *parameter = split_name(word, &place);
    return place[0] == '@' ? place + 1 : NULL;
}

static size_t count_arrays(const Words *words)
{
    size_t count = 0;
    for (size_t index = 0; index < words->count; index++) {
        count += array_name_in(words->items[index], &(Text){0}) != NULL;
    }
    return count;
}

bool destinations_have_arrays(const Words *words)
{
    return count_arrays(words) > 0;
}

bool destinations_add_fields(const Words *words, Container *fields, Error *error)
{
    size_t arrays = count_arrays(words);
    if (words->count > arrays) {
        encode_uint(map_entry(fields, "keep_over"), LARGEST_IN_REPLY);
    }
    if (arrays > 0) {
        encode_map_of(map_entry(fields, "store"), arrays);
    }
    for (size_t index = 0; index < words->count; index++) {
        Text parameter;
        const char *name = array_name_in(words->items[index], &parameter);
        if (name && parameter.size == 0 && arrays > 1) {
            return FAIL(error, ERROR_BAD_ARGUMENT,
                        "say which output goes to @%s, as in -o NAME=@%s", name, name);
        }
        if (name) {
            encode_text(fields->out, parameter);
            encode_string(fields->out, name);
        }
    }
    return true;
}

static bool refuse_writing(const Destination *destination, Error *error)
{
    return FAIL(error, ERROR_BAD_ARGUMENT, "cannot write %s: %s", destination->path,
                strerror(errno));
}

static bool read_format(Destination *destination, Error *error)
{
    const char *extension = strrchr(destination->path, '.');
    extension = extension ? extension : "";
    if (text_starts_with(text_of(destination->path), "raw:")) {
        destination->path += strlen("raw:");
        destination->format = FORMAT_RAW;
        return true;
    }
    destination->format = strcasecmp(extension, ".json") == 0 ? FORMAT_JSON : FORMAT_NPY;
    return destination->format == FORMAT_JSON || strcasecmp(extension, ".npy") == 0 ||
           FAIL(error, ERROR_BAD_ARGUMENT,
                "cannot tell the format of '%s': name it .npy or .json, or write raw:FILE",
                destination->path);
}

static bool is_special_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

static bool check_place(Destination *destination, Error *error)
{
    struct stat status;
    bool exists = stat(destination->path, &status) == 0;
    if (!realpath(destination->path, destination->target.text)) {
        path_format(&destination->target, "%s", destination->path);
    }
    Path folder = destination->target;
    path_to_folder(&folder);
    errno = EISDIR;
    bool is_writable = !(exists && S_ISDIR(status.st_mode)) &&
                       (!exists || access(destination->path, W_OK) == 0) &&
                       (is_special_file(destination->path) || access(folder.text, W_OK) == 0);
    return is_writable || refuse_writing(destination, error);
}

bool destinations_read(Destinations *destinations, const Words *words, Error *error)
{
    *destinations = (Destinations){calloc(words->count + 1, sizeof(Destination)), 0};
    if (!destinations->items) {
        return FAIL(error, ERROR_OUT_OF_MEMORY, "out of memory");
    }
    for (size_t index = 0; index < words->count; index++) {
        if (array_name_in(words->items[index], &(Text){0})) {
            continue;
        }
        Destination *destination = &destinations->items[destinations->count++];
        destination->name = split_name(words->items[index], &destination->path);
        if (!read_format(destination, error) || !check_place(destination, error)) {
            return false;
        }
        for (const Destination *other = destinations->items; other < destination; other++) {
            if (strcmp(other->target.text, destination->target.text) == 0) {
                return FAIL(error, ERROR_BAD_ARGUMENT, "two outputs cannot both go to %s",
                            destination->path);
            }
        }
    }
    return true;
}

/* Without a name it is the only output, or else the only one that started as zeros. */
static bool choose_output(Destination *destination, const Object *outputs, const Object *created,
                          Error *error)
{
    if (destination->name.size == 0 && object_count(created) == 1) {
        destination->name = object_text(object_at(created, 0));
    }
    Buffer names = {0};
    for (size_t index = 0; index < object_count(outputs); index++) {
        const msgpack_object_kv *entry = &outputs->via.map.ptr[index];
        if (destination->name.size == 0 && object_count(outputs) == 1) {
            destination->name = object_text(&entry->key);
        }
        destination->output = text_equal(destination->name, object_text(&entry->key))
                                  ? &entry->val
                                  : destination->output;
        buffer_printf(&names, "%s%.*s", index > 0 ? ", " : "", TEXT_ARGS(object_text(&entry->key)));
    }
    if (!destination->output) {
        error_set(error, ERROR_BAD_ARGUMENT,
                  "say which output goes to %s, with -o NAME=FILE; the outputs are: %s",
                  destination->path, names.size > 0 ? buffer_text(&names) : "none");
        if (destination->name.size > 0) {
            error_prefix(error, "there is no output '%.*s'; ", TEXT_ARGS(destination->name));
        }
    }
    buffer_free(&names);
    return destination->output != NULL;
}

/* A new file gets the usual permissions, and one that is replaced keeps its own. */
static FILE *open_temporary(Destination *destination)
{
    struct stat status;
    mode_t mask = umask(0);
    umask(mask);
    Path path;
    errno = ENAMETOOLONG;
    int descriptor =
        path_format(&path, "%s.XXXXXX", destination->target.text) ? mkstemp(path.text) : -1;
    if (descriptor < 0) {
        return NULL;
    }
    destination->temporary = path;
    fchmod(descriptor,
           stat(destination->target.text, &status) == 0 ? status.st_mode & 0777 : 0666 & ~mask);
    return fdopen(descriptor, "wb");
}

static void write_numbers(const Destination *destination, Dtype dtype, Text bytes, FILE *stream)
{
    npy_write_numbers(destination->format == FORMAT_NPY ? dtype : DTYPE_RAW, bytes, stream);
}

/* On a session of its own, since the reply that names the array is still in use. */
static bool fetch_numbers(const Destination *destination, const TypedArray *array, FILE *stream,
                          Session *session)
{
    Session fetching = {.client = session->client};
    uint64_t size = shape_count(&array->shape) * dtype_size(array->dtype);
    for (uint64_t done = 0; done < size && !fetching.error.code && !ferror(stream);
         done += PART_SIZE) {
        Container fields = session_begin(&fetching);
        encode_object(map_entry(&fields, "id"), object_get(destination->output, "id"));
        encode_uint(map_entry(&fields, "offset"), done);
        encode_uint(map_entry(&fields, "size"), smaller(size - done, PART_SIZE));
        write_numbers(destination, array->dtype,
                      object_text(object_get(session_call(&fetching, "array_read"), "data")),
                      stream);
    }
    message_free(&fetching.reply);
    session->error = fetching.error;
    return !session->error.code;
}

/* The bytes of one that was kept stay empty. */
static bool describe_output(const Destination *destination, TypedArray *array, Error *error)
{
    const Object *output = destination->output;
    bool is_json = destination->format == FORMAT_JSON;
    if (!output_is_kept(output)) {
        return is_json || object_as_array(output, array) ||
               FAIL(error, ERROR_BAD_ARGUMENT,
                    "'%.*s' holds structs, which can be written only as .json",
                    TEXT_ARGS(destination->name));
    }
    if (is_json) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "'%.*s' is too large for JSON; write it as .npy",
                    TEXT_ARGS(destination->name));
    }
    return decode_dtype(object_get(output, "type"), &array->dtype, error) &&
           decode_shape(object_get(output, "shape"), array->dtype, &array->shape, error);
}

static bool write_contents(Destination *destination, Session *session)
{
    Error *error = &session->error;
    TypedArray array = {0};
    if (!describe_output(destination, &array, error)) {
        return false;
    }
    FILE *stream = is_special_file(destination->path) ? fopen(destination->path, "wb")
                                                      : open_temporary(destination);
    if (!stream) {
        return refuse_writing(destination, error);
    }
    if (destination->format == FORMAT_NPY) {
        npy_write_header(&array, stream);
    }
    if (destination->format == FORMAT_JSON) {
        json_write(destination->output, stream);
        fputc('\n', stream);
    } else if (output_is_kept(destination->output)) {
        fetch_numbers(destination, &array, stream, session);
    } else {
        write_numbers(destination, array.dtype, array.bytes, stream);
    }
    bool is_written = !error->code && ((fflush(stream) == 0 && !ferror(stream)) ||
                                       refuse_writing(destination, error));
    return (fclose(stream) == 0 || refuse_writing(destination, error)) && is_written;
}

bool destinations_write(Destinations *destinations, const Object *outputs, const Object *created,
                        Session *session)
{
    Error *error = &session->error;
    /* Ctrl-C waits until no temporary file is left. */
    sigset_t interruptions;
    sigset_t before;
    sigemptyset(&interruptions);
    sigaddset(&interruptions, SIGINT);
    sigaddset(&interruptions, SIGTERM);
    sigprocmask(SIG_BLOCK, &interruptions, &before);
    signal(SIGXFSZ, SIG_IGN);
    bool sound = true;
    for (size_t index = 0; sound && index < destinations->count; index++) {
        sound = choose_output(&destinations->items[index], outputs, created, error) &&
                write_contents(&destinations->items[index], session);
    }
    for (size_t index = 0; index < destinations->count; index++) {
        const Destination *destination = &destinations->items[index];
        if (!destination->temporary.text[0]) {
            continue;
        }
        sound = sound && (rename(destination->temporary.text, destination->target.text) == 0 ||
                          refuse_writing(destination, error));
        if (!sound) {
            unlink(destination->temporary.text);
        }
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return sound;
}

const char *destinations_path_of(const Destinations *destinations, const Object *output)
{
    for (size_t index = 0; index < destinations->count; index++) {
        if (destinations->items[index].output == output) {
            return destinations->items[index].path;
        }
    }
    return NULL;
}
