#include "client/cli/values.h"

#include "client/cli/json.h"
#include "client/cli/npy.h"
#include "proto/encode.h"

#include <errno.h>
#include <unistd.h>

/* More cannot go into one message. */
#define LARGEST_FILE (4 * GIB)

Text split_name(const char *word, const char **rest)
{
    Text name = {word, strcspn(word, "=")};
    bool is_named = word[name.size] == '=' && text_is_identifier(name) && access(word, F_OK) != 0;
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

static bool pack_contents(Text contents, Buffer *out, Error *error)
{
    if (npy_has_magic(contents)) {
        return npy_to_packed(contents, out, error);
    }
    if (text_trim(contents).size == 0) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "it is empty");
    }
    bool is_packed = json_to_packed(contents, out, error);
    if (!is_packed && text_starts_with(text_of(error_message(error)), "it is not")) {
        buffer_append_text(&error->message,
                           "; a file must be .npy or JSON, or be given as raw:FILE");
    }
    return is_packed;
}

static bool pack_file(const char *path, bool is_raw, Buffer *out, Error *error)
{
    Buffer contents = {0};
    bool is_read = strcmp(path, "-") == 0
                       ? buffer_read_descriptor(&contents, STDIN_FILENO, LARGEST_FILE)
                       : buffer_read_file(&contents, path, LARGEST_FILE);
    if (!is_read) {
        error_set(error, ERROR_BAD_ARGUMENT, "cannot read it: %s", strerror(errno));
    } else if (is_raw) {
        encode_bytes(out, contents.data, contents.size);
    } else {
        pack_contents(text_of_buffer(&contents), out, error);
    }
    buffer_free(&contents);
    return !error->code;
}

/* A number is itself even if a file has that name; "1.npy" is not JSON, and so is a file. */
static bool pack_literal_or_file(const char *word, Buffer *out, Error *error)
{
    size_t start = out->size;
    if (json_to_packed(text_of(word), out, error)) {
        return true;
    }
    bool looks_like_json = word[strspn(word, "0123456789.eE+-")] == '\0' || strchr("[{\"", word[0]);
    if (looks_like_json && access(word, F_OK) != 0) {
        return false;
    }
    error_clear(error);
    buffer_truncate(out, start);
    return pack_file(word, false, out, error);
}

bool value_to_packed(const char *word, Buffer *out, Error *error)
{
    Text text = text_of(word);
    if (text_starts_with(text, "zeros:")) {
        pack_zeros(text_from(text, strlen("zeros:")), out, error);
    } else if (text_starts_with(text, "raw:")) {
        pack_file(word + strlen("raw:"), true, out, error);
    } else if (text_is(text, "-")) {
        pack_file(word, false, out, error);
    } else {
        pack_literal_or_file(word, out, error);
    }
    if (error->code) {
        error_prefix(error, "'%.200s%s': ", word, text.size > 200 ? "..." : "");
    }
    return !error->code;
}
