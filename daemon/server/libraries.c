#include "daemon/server/libraries.h"

#include "daemon/server/methods.h"
#include "proto/directives.h"

#define MOST_LIBRARIES 4096

static Source *read_source(const Call *call, Error *error)
{
    Text text = object_text(call_field(call, "source"));
    if (text.size > MAX_SOURCE_SIZE) {
        error_set(error, ERROR_LIMIT, "the source has %s, and the limit is %s",
                  size_text(text.size).text, size_text(MAX_SOURCE_SIZE).text);
    } else if (!source_is_compiled(text) && memchr(text.data, '\0', text.size)) {
        error_set(error, ERROR_BAD_ARGUMENT, "the source has NUL bytes; it must be UTF-8 text");
    }
    return error->code ? NULL : source_create(text);
}

/* A library's name is its number, as text. */
static Source *find_library(const Call *call, uint64_t *id, Error *error)
{
    Text name = object_text(call_field(call, "library"));
    Source *source = text_to_uint(name, id) ? table_get(&call_owner(call)->libraries, *id) : NULL;
    if (!source) {
        error_set(error, ERROR_BAD_ARGUMENT, "this connection has no library '%.*s'",
                  TEXT_ARGS(name));
    }
    return source;
}

bool libraries_find_source(const Call *call, Source **source, Error *error)
{
    uint64_t id;
    *source = NULL;
    if (call_field(call, "source") && call_field(call, "library")) {
        return FAIL(error, ERROR_BAD_REQUEST, "give either source or library, not both");
    }
    if (call_field(call, "source")) {
        *source = read_source(call, error);
    } else if (call_field(call, "library") && find_library(call, &id, error)) {
        *source = source_retain(table_get(&call_owner(call)->libraries, id));
    }
    return !error->code;
}

bool method_load(Call *call)
{
    Table *libraries = &call_owner(call)->libraries;
    if (libraries->count == MOST_LIBRARIES) {
        return FAIL(&call->error, ERROR_LIMIT,
                    "a connection holds at most %d libraries; unload some", MOST_LIBRARIES);
    }
    Source *source = read_source(call, &call->error);
    if (!source) {
        return false;
    }
    uint64_t id = engine_new_id(&call->server->engine);
    table_put(libraries, id, source);
    Container map = encode_map(call_result(call));
    encode_string(map_entry(&map, "library"),
                  number_text((Number){.class = CLASS_UNSIGNED, .natural = id}, DTYPE_UINT64).text);
    encode_string(map_entry(&map, "source_hash"), digest_text(source->digest).text);
    call_reply(call);
    return true;
}

bool method_unload(Call *call)
{
    uint64_t id;
    if (!find_library(call, &id, &call->error)) {
        return false;
    }
    source_release(table_remove(&call_owner(call)->libraries, id));
    call_reply(call);
    return true;
}
