#include "daemon/server/libraries.h"

#include "daemon/server/build_options.h"
#include "daemon/server/library_files.h"
#include "daemon/server/methods.h"
#include "proto/directives.h"

#define MOST_LIBRARIES 4096
#define MOST_LIBRARY_BYTES (128 * MIB)

static bool check_source(Text text, Error *error)
{
    if (text.size > MAX_SOURCE_SIZE) {
        return FAIL(error, ERROR_LIMIT, "the source has %s, and the limit is %s",
                    size_text(text.size).text, size_text(MAX_SOURCE_SIZE).text);
    }
    return source_is_compiled(text) || !memchr(text.data, '\0', text.size) ||
           FAIL(error, ERROR_BAD_ARGUMENT, "the source has NUL bytes; it must be UTF-8 text");
}

Text libraries_name_in(const Object *fields)
{
    if (object_get(fields, "source")) {
        return text_of("");
    }
    const Object *library = object_get(fields, "library");
    Text kernel = object_text(object_get(fields, "kernel"));
    size_t dot = text_find(kernel, ".");
    return library || dot == SIZE_MAX ? object_text(library) : (Text){kernel.data, dot};
}

/* A connection's own library has its number as its name. */
static Source *find_own(const Owner *owner, uint64_t id, Text name, Error *error)
{
    Source *source = table_get(&owner->libraries, id);
    if (!source) {
        error_set(error, ERROR_BAD_ARGUMENT, "this connection has no library '%.*s'",
                  TEXT_ARGS(name));
    }
    return source;
}

static Source *find_by_name(const Scope *scope, Text name, Error *error)
{
    for (size_t index = 0; index < object_count(scope->kept_libraries); index++) {
        const msgpack_object_kv *entry = &scope->kept_libraries->via.map.ptr[index];
        if (text_equal(object_text(&entry->key), name)) {
            return source_create(object_text(&entry->val));
        }
    }
    uint64_t id;
    Source *source = text_to_uint(name, &id) ? find_own(scope->owner, id, name, error)
                                             : library_files_find(scope->server, name, error);
    return source ? source_retain(source) : NULL;
}

bool libraries_find_source(const Scope *scope, const Object *fields, Source **source, Error *error)
{
    const Object *text = object_get(fields, "source");
    Text name = libraries_name_in(fields);
    *source = NULL;
    if (text && object_get(fields, "library")) {
        return FAIL(error, ERROR_BAD_REQUEST, "give either source or library, not both");
    }
    if (text && check_source(object_text(text), error)) {
        *source = source_create(object_text(text));
    } else if (name.size > 0 || object_get(fields, "library")) {
        *source = find_by_name(scope, name, error);
    }
    return !error->code;
}

static void reply_with_library(Call *call, Text name, const Source *source)
{
    Container map = encode_map(call_result(call));
    encode_text(map_entry(&map, "library"), name);
    encode_string(map_entry(&map, "source_hash"), digest_text(source->digest).text);
    call_reply(call);
}

/* With the call's macros before it. */
static Source *read_loaded_source(const Call *call, Error *error)
{
    Text given = object_text(call_field(call, "source"));
    Buffer whole = {0};
    if (!check_source(given, error) ||
        !build_options_read_defines(&whole, call_field(call, "defines"), given, error) ||
        whole.size == 0) {
        buffer_free(&whole);
        return error->code ? NULL : source_create(given);
    }
    given = text_without_byte_order_mark(given);
    buffer_printf(&whole, "#line 1 \"source\"\n%.*s", TEXT_ARGS(given));
    Source *source = source_create(text_of_buffer(&whole));
    buffer_free(&whole);
    return source;
}

static void write_registered(void *context)
{
    Call *call = context;
    const Source *source = call->context;
    library_files_register(call->server, object_text(call_field(call, "name")),
                           (Text){source->text, source->size}, &call->error);
}

static void on_registered(Call *call)
{
    Source *source = call->context;
    reply_with_library(call, object_text(call_field(call, "name")), source);
    source_release(source);
}

bool method_load(Call *call)
{
    Owner *owner = call_owner(call);
    const Object *name = call_field(call, "name");
    if (name && !library_files_check_name(object_text(name), &call->error)) {
        return false;
    }
    if (!name &&
        (owner->libraries.count == MOST_LIBRARIES || owner->library_bytes >= MOST_LIBRARY_BYTES)) {
        return FAIL(&call->error, ERROR_LIMIT,
                    "a connection holds at most %d libraries, and %s of them; unload some",
                    MOST_LIBRARIES, size_text(MOST_LIBRARY_BYTES).text);
    }
    Source *source = read_loaded_source(call, &call->error);
    if (source && name) {
        call->context = source;
        call_in_order(call, write_registered, on_registered);
    } else if (source) {
        Number id = {.class = CLASS_UNSIGNED, .natural = engine_new_id(&call->server->engine)};
        table_put(&owner->libraries, id.natural, source);
        owner->library_bytes += source->size;
        reply_with_library(call, text_of(number_text(id, DTYPE_UINT64).text), source);
    }
    return source != NULL;
}

static void remove_registered(void *context)
{
    Call *call = context;
    library_files_unregister(call->server, object_text(call_field(call, "library")), &call->error);
}

bool method_unload(Call *call)
{
    Text name = object_text(call_field(call, "library"));
    uint64_t id;
    if (!text_to_uint(name, &id)) {
        call_in_order(call, remove_registered, call_reply);
        return true;
    }
    if (!find_own(call_owner(call), id, name, &call->error)) {
        return false;
    }
    Source *source = table_remove(&call_owner(call)->libraries, id);
    call_owner(call)->library_bytes -= source->size;
    source_release(source);
    call_reply(call);
    return true;
}

static void write_listing(void *context)
{
    Call *call = context;
    library_files_list(call->server, call_result(call));
}

bool method_libraries(Call *call)
{
    call_in_order(call, write_listing, call_reply);
    return true;
}
