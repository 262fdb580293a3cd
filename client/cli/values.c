#include "client/cli/values.h"

#include "client/cli/json.h"
#include "client/cli/npy.h"
#include "client/lib/array.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* For a pipe, which has to be read into memory. */
#define LARGEST_STREAM (64 * GIB)
/* More goes through shared memory, where that can pass. */
#define LARGEST_INLINE (256 * MIB)

/* A parameter's name, or the path to a pointer in its struct: "scene.meshes[0].points". */
static bool is_parameter_path(Text name)
{
    Text parameter = {name.data, smaller(name.size, strcspn(name.data, ".["))};
    return text_is_identifier(parameter) && !memchr(name.data, '/', name.size);
}

Text split_name(const char *word, const char **rest)
{
    Text name = {word, strcspn(word, "=")};
    bool is_named = word[name.size] == '=' && is_parameter_path(name) && access(word, F_OK) != 0;
    *rest = is_named ? word + name.size + 1 : word;
    return (Text){word, is_named ? name.size : 0};
}

static bool pack_zeros(Text extents, Buffer *out, Error *error)
{
    Shape shape = {0};
    if (!shape_from_text(extents, &shape)) {
        return FAIL(error, ERROR_BAD_ARGUMENT,
                    "zeros takes a shape, as in zeros:1024 or zeros:3x4");
    }
    Container map = encode_map(out);
    encode_string(map_entry(&map, "kind"), "zeros");
    encode_shape(map_entry(&map, "shape"), &shape);
    return true;
}

static bool pack_bound(Text digits, const char *key, Container *map)
{
    uint64_t size;
    bool is_negative = text_starts_with(digits, "-");
    if (digits.size == 0) {
        return true;
    }
    if (!text_to_uint(text_from(digits, is_negative), &size) || size > INT64_MAX) {
        return false;
    }
    encode_int(map_entry(map, key), is_negative ? -(int64_t)size : (int64_t)size);
    return true;
}

bool array_reference_to_packed(const char *word, Container *map, Error *error)
{
    word += word[0] == '@';
    Text name = {word, strcspn(word, "[")};
    encode_text(map_entry(map, "name"), name);
    Text slice = text_of(word + name.size);
    size_t colon = text_find(slice, ":");
    return slice.size == 0 ||
           (colon != SIZE_MAX && slice.data[slice.size - 1] == ']' &&
            pack_bound(text_trim((Text){slice.data + 1, colon - 1}), "from", map) &&
            pack_bound(text_trim((Text){slice.data + colon + 1, slice.size - colon - 2}), "to",
                       map)) ||
           FAIL(error, ERROR_BAD_ARGUMENT, "a slice is along the first axis, as in @%.*s[10:20]",
                TEXT_ARGS(name));
}

static void pack_numbers(Session *session, const NpyFile *file, Buffer *out)
{
    const TypedArray *array = &file->array;
    bool is_large = array->bytes.size > LARGEST_INLINE && !session->is_detached;
    metald_array *carrier =
        is_large && session_connect(session)
            ? metald_array_shared(session->client, METALD_RAW, METALD_SHAPE(array->bytes.size))
            : NULL;
    if (carrier) {
        npy_copy_numbers(file, metald_array_data(carrier));
        array_encode_as_data(carrier, array->dtype, &array->shape, out);
    } else if (is_large && metald_error() != METALD_BAD_REQUEST) {
        session_fail_as_library_did(session);
    } else {
        char *room = encode_array_room(out, array->dtype, &array->shape);
        if (room) {
            npy_copy_numbers(file, room);
        }
    }
}

static void pack_contents(Session *session, Text contents, bool is_raw, Buffer *out)
{
    Error *error = &session->error;
    NpyFile file = {{DTYPE_RAW, {1, {contents.size}}, contents}};
    if (is_raw || npy_has_magic(contents)) {
        if (is_raw || npy_read(contents, &file, error)) {
            pack_numbers(session, &file, out);
        }
    } else if (text_trim(contents).size == 0) {
        error_set(error, ERROR_BAD_ARGUMENT, "it is empty");
    } else if (!json_to_packed(contents, out, error) &&
               text_starts_with(text_of(error_message(error)), "it is not")) {
        buffer_append_text(&error->message,
                           "; a file must be .npy or JSON, or be given as raw:FILE");
    }
}

/* A large file is mapped, so that it is not in memory twice. */
static void pack_file(Session *session, const char *path, bool is_raw, Buffer *out)
{
    bool is_input = strcmp(path, "-") == 0;
    int descriptor = is_input ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status = {0};
    bool is_large = !is_input && descriptor >= 0 && fstat(descriptor, &status) == 0 &&
                    (uint64_t)status.st_size > LARGEST_INLINE;
    size_t size = (size_t)status.st_size;
    char *mapped = is_large ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : MAP_FAILED;
    Buffer contents = {0};
    if (mapped != MAP_FAILED) {
        pack_contents(session, (Text){mapped, size}, is_raw, out);
        munmap(mapped, size);
    } else if (descriptor >= 0 && buffer_read_descriptor(&contents, descriptor, LARGEST_STREAM)) {
        pack_contents(session, text_of_buffer(&contents), is_raw, out);
    } else {
        error_set(&session->error, ERROR_BAD_ARGUMENT, "cannot read it: %s", strerror(errno));
    }
    buffer_free(&contents);
    if (!is_input && descriptor >= 0) {
        close(descriptor);
    }
}

/* A number is itself even if a file has that name; "1.npy" is not JSON, and so is a file. */
static void pack_literal_or_file(Session *session, const char *word, Buffer *out)
{
    size_t start = out->size;
    bool looks_like_json = word[strspn(word, "0123456789.eE+-")] == '\0' || strchr("[{\"", word[0]);
    if (json_to_packed(text_of(word), out, &session->error) ||
        (looks_like_json && access(word, F_OK) != 0)) {
        return;
    }
    error_clear(&session->error);
    buffer_truncate(out, start);
    pack_file(session, word, false, out);
}

bool value_to_packed(Session *session, const char *word, Buffer *out)
{
    Error *error = &session->error;
    Text text = text_of(word);
    if (text_starts_with(text, "zeros:")) {
        pack_zeros(text_from(text, strlen("zeros:")), out, error);
    } else if (text_starts_with(text, "raw:")) {
        pack_file(session, word + strlen("raw:"), true, out);
    } else if (text_starts_with(text, "@")) {
        Container map = encode_map(out);
        encode_string(map_entry(&map, "kind"), "array");
        array_reference_to_packed(word, &map, error);
    } else if (text_is(text, "-")) {
        pack_file(session, word, false, out);
    } else {
        pack_literal_or_file(session, word, out);
    }
    if (error->code) {
        error_prefix(error, "'%.200s%s': ", word, text.size > 200 ? "..." : "");
    }
    return !error->code;
}
