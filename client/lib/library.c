#include "client/lib/library.h"

#include "client/lib/includes.h"

static void free_library(Owned *owned)
{
    metald_library *library = (metald_library *)owned;
    if (library->id.size > 0) {
        Container fields = client_begin(library->client, "unload");
        encode_string(map_entry(&fields, "library"), buffer_text(&library->id));
        client_send_and_forget(library->client);
    }
    buffer_free(&library->id);
    buffer_free(&library->defines);
}

static metald_library *send_source(metald_client *client, const Buffer *source,
                                   const metald_build_options *options)
{
    Container fields = client_begin(client, "load");
    encode_bytes(map_entry(&fields, "source"), source->data, source->size);
    client->request.failed |= source->failed;
    const Object *result = client_call(client);
    metald_library *library =
        result ? client_new_owned(client, sizeof *library, free_library) : NULL;
    if (!library) {
        return NULL;
    }
    library->client = client;
    library->references = 1;
    library->fast_math = options->flags & METALD_FAST_MATH;
    buffer_printf(&library->id, "%.*s", TEXT_ARGS(object_text(object_get(result, "library"))));
    if (options->defines) {
        Container list = encode_list(&library->defines);
        for (const char *const *define = options->defines; *define; define++) {
            encode_string(list_entry(&list), *define);
        }
    }
    return library;
}

typedef bool Flatten(const char *text, const char *const *folders, Buffer *out, Error *error);

static metald_library *load(metald_client *client, const char *text, Flatten *flatten,
                            const metald_build_options *given)
{
    if (!client || !text) {
        report_null(client ? "source or its path" : "client");
        return NULL;
    }
    metald_build_options options;
    Buffer source = {0};
    Error error = {0};
    bool is_read = read_sized_struct(&options, sizeof options, given, &error) &&
                   check_known_flags(options.flags, METALD_FAST_MATH, &error) &&
                   flatten(text, options.include_folders, &source, &error);
    metald_library *library = is_read ? send_source(client, &source, &options) : NULL;
    report(&error);
    buffer_free(&source);
    return library;
}

metald_library *metald_load_file(metald_client *client, const char *path,
                                 const metald_build_options *options)
{
    return load(client, path, includes_flatten_file, options);
}

metald_library *metald_load_source(metald_client *client, const char *source,
                                   const metald_build_options *options)
{
    return load(client, source, includes_flatten_string, options);
}

void metald_library_free(metald_library *library)
{
    if (library && --library->references == 0) {
        client_free_owned(library->client, &library->owned);
    }
}

const char *metald_library_id(const metald_library *library)
{
    return library ? buffer_text(&library->id) : NULL;
}

void library_encode(const metald_library *library, Container *fields)
{
    fields->out->failed |= library->id.failed || library->defines.failed;
    encode_string(map_entry(fields, "library"), buffer_text(&library->id));
    if (library->defines.size > 0) {
        buffer_append(map_entry(fields, "defines"), library->defines.data, library->defines.size);
    }
    if (library->fast_math) {
        encode_string(map_entry(fields, "math"), "fast");
    }
}
