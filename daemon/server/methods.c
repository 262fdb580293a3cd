#include "daemon/server/methods.h"

#include "daemon/support/embedded.h"

typedef struct Method {
    const char *name;
    bool (*call)(Call *call);
    bool works_while_stopping;
    const Field *fields;
} Method;

/* clang-format off */
#define FIELDS(...) (const Field[]){__VA_ARGS__, {0}}
#define NO_FIELDS (const Field[]){{0}}

#define ARRAY_ID {"id", FIELD_UINT | FIELD_REQUIRED}

/* Those that build_options.c reads. */
#define BUILD_FIELDS                        \
    {"source", FIELD_TEXT | FIELD_BYTES},   \
    {"library", FIELD_TEXT},                \
    {"defines", FIELD_LIST | FIELD_MAP},    \
    {"constants", FIELD_MAP},               \
    {"math", FIELD_TEXT},                   \
    {"device", FIELD_TEXT}

static const Method methods[] = {
    {"run", method_run, false, FIELDS(
        {"kernel", FIELD_TEXT | FIELD_REQUIRED},
        {"args", FIELD_LIST | FIELD_MAP},
        {"named_args", FIELD_MAP},
        BUILD_FIELDS,
        {"threads", FIELD_NUMBER | FIELD_LIST},
        {"groups", FIELD_NUMBER | FIELD_LIST},
        {"group_size", FIELD_NUMBER | FIELD_LIST},
        {"repeat", FIELD_UINT},
        {"priority", FIELD_TEXT},
        {"timeout", FIELD_NUMBER},
        {"client", FIELD_TEXT})},
    {"kernels", method_kernels, false, FIELDS(BUILD_FIELDS, {"kernel", FIELD_TEXT})},
    {"compile", method_kernels, false, FIELDS(BUILD_FIELDS, {"kernel", FIELD_TEXT})},
    {"load", method_load, false, FIELDS({"source", FIELD_TEXT | FIELD_BYTES | FIELD_REQUIRED})},
    {"unload", method_unload, true, FIELDS({"library", FIELD_TEXT | FIELD_REQUIRED})},
    {"array_new", method_array_new, false, FIELDS(
        {"kind", FIELD_TEXT | FIELD_REQUIRED},
        {"dtype", FIELD_TEXT | FIELD_REQUIRED},
        {"shape", FIELD_LIST | FIELD_REQUIRED},
        {"device", FIELD_TEXT})},
    {"array_free", method_array_free, true, FIELDS(ARRAY_ID)},
    {"array_write", method_array_write, false, FIELDS(
        ARRAY_ID, {"offset", FIELD_UINT}, {"data", FIELD_BYTES | FIELD_REQUIRED})},
    {"array_read", method_array_read, false, FIELDS(
        ARRAY_ID, {"offset", FIELD_UINT}, {"size", FIELD_UINT})},
    {"array_map", method_array_map, false, FIELDS(ARRAY_ID, {"writable", FIELD_BOOL})},
    {"array_unmap", method_array_unmap, false, FIELDS(ARRAY_ID)},
    {"history", method_history, true, FIELDS({"job", FIELD_UINT}, {"limit", FIELD_UINT})},
    {"status", method_status, true, NO_FIELDS},
    {"stop", method_stop, true, NO_FIELDS},
    {"version", method_version, true, NO_FIELDS},
};
/* clang-format on */

static const Method *find_method(Text name, Error *error)
{
    for (size_t index = 0; index < COUNT_OF(methods); index++) {
        if (text_is(name, methods[index].name)) {
            return &methods[index];
        }
    }
    error_set(error, ERROR_UNKNOWN_METHOD,
              "metald " RELEASE_VERSION " has no method '%.*s'; the methods are", TEXT_ARGS(name));
    for (size_t index = 0; index < COUNT_OF(methods); index++) {
        buffer_printf(&error->message, "%s %s", index > 0 ? "," : "", methods[index].name);
    }
    return NULL;
}

void methods_call(Call *call, Text name)
{
    const Method *method = find_method(name, &call->error);
    bool is_taken = method && fields_check(call->fields, method->fields, &call->error) &&
                    (call->server->phase == SERVER_RUNNING || method->works_while_stopping ||
                     FAIL(&call->error, ERROR_NO_DAEMON, "the daemon is stopping")) &&
                    method->call(call);
    if (!is_taken) {
        call_fail(call);
    }
}

bool method_version(Call *call)
{
    Container map = encode_map(call_result(call));
    encode_string(map_entry(&map, "version"), RELEASE_VERSION);
    encode_uint(map_entry(&map, "protocol"), PROTOCOL_VERSION);
    encode_string(map_entry(&map, "build"), build_id);
    encode_list_of(map_entry(&map, "methods"), COUNT_OF(methods));
    for (size_t index = 0; index < COUNT_OF(methods); index++) {
        encode_string(map.out, methods[index].name);
    }
    call_reply(call);
    return true;
}
