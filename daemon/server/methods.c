#include "daemon/server/methods.h"

#include "daemon/server/library_files.h"
#include "daemon/support/embedded.h"

typedef enum MethodFlag {
    WORKS_WHILE_STOPPING = 1 << 0,
    USES_LIBRARIES = 1 << 1
} MethodFlag;

typedef struct Method {
    const char *name;
    bool (*call)(Call *call);
    unsigned flags;
    const Field *fields; /* NULL if the method checks them itself */
} Method;

/* clang-format off */
#define FIELDS(...) (const Field[]){__VA_ARGS__, {0}}
#define NO_FIELDS (const Field[]){{0}}

#define ARRAY_FIELDS {"id", FIELD_UINT}, {"name", FIELD_TEXT}
#define ACCEPT_DAMAGE {"accept_damage", FIELD_BOOL}

/* Those that build_options.c reads. */
#define BUILD_FIELDS                        \
    {"source", FIELD_TEXT | FIELD_BYTES},   \
    {"library", FIELD_TEXT},                \
    {"defines", FIELD_LIST | FIELD_MAP},    \
    {"constants", FIELD_MAP},               \
    {"math", FIELD_TEXT}

/* Those that invocation.c reads. */
#define INVOCATION_FIELDS                       \
    {"args", FIELD_LIST | FIELD_MAP},           \
    {"named_args", FIELD_MAP},                  \
    BUILD_FIELDS,                               \
    {"threads", FIELD_NUMBER | FIELD_LIST},     \
    {"groups", FIELD_NUMBER | FIELD_LIST},      \
    {"group_size", FIELD_NUMBER | FIELD_LIST}

/* Those that run_setup.c reads. */
#define JOB_FIELDS                          \
    {"device", FIELD_TEXT},                 \
    {"repeat", FIELD_UINT},                 \
    {"priority", FIELD_TEXT},               \
    {"timeout", FIELD_NUMBER},              \
    {"check", FIELD_BOOL},                  \
    {"store", FIELD_TEXT | FIELD_MAP},      \
    {"keep_over", FIELD_UINT},              \
    {"raw_structs", FIELD_BOOL},            \
    ACCEPT_DAMAGE,                          \
    {"client", FIELD_TEXT}

const Field run_fields[] = {
    {"kernel", FIELD_TEXT | FIELD_REQUIRED}, INVOCATION_FIELDS, JOB_FIELDS, {0}};
const Field step_fields[] = {
    {"kernel", FIELD_TEXT}, {"builtin", FIELD_TEXT}, INVOCATION_FIELDS, {0}};
const Field batch_fields[] = {
    {"steps", FIELD_LIST | FIELD_REQUIRED},
    {"setup", FIELD_LIST},
    {"arrays", FIELD_MAP},
    {"swap", FIELD_LIST},
    {"outputs", FIELD_LIST},
    BUILD_FIELDS,
    JOB_FIELDS,
    {0}};
static const Field kernels_fields[] = {
    BUILD_FIELDS, {"device", FIELD_TEXT}, {"kernel", FIELD_TEXT}, {0}};

static const Method methods[] = {
    {"run", method_run, USES_LIBRARIES, run_fields},
    {"batch", method_batch, USES_LIBRARIES, batch_fields},
    {"submit", method_submit, USES_LIBRARIES, NULL},
    {"wait", method_wait, 0, FIELDS({"job", FIELD_UINT | FIELD_REQUIRED})},
    {"cancel", method_cancel, WORKS_WHILE_STOPPING, FIELDS(
        {"job", FIELD_UINT}, {"request", FIELD_UINT})},
    {"kernels", method_kernels, USES_LIBRARIES, kernels_fields},
    {"compile", method_kernels, USES_LIBRARIES, kernels_fields},
    {"load", method_load, 0, FIELDS(
        {"source", FIELD_TEXT | FIELD_BYTES | FIELD_REQUIRED},
        {"name", FIELD_TEXT},
        {"defines", FIELD_LIST | FIELD_MAP})},
    {"unload", method_unload, WORKS_WHILE_STOPPING, FIELDS(
        {"library", FIELD_TEXT | FIELD_REQUIRED})},
    {"libraries", method_libraries, WORKS_WHILE_STOPPING, NO_FIELDS},
    {"put", method_put, 0, FIELDS(
        {"name", FIELD_TEXT | FIELD_REQUIRED},
        {"value", FIELD_BOOL | FIELD_NUMBER | FIELD_BYTES | FIELD_LIST | FIELD_MAP | FIELD_REQUIRED},
        {"dtype", FIELD_TEXT},
        {"device", FIELD_TEXT},
        ACCEPT_DAMAGE)},
    {"get", method_get, 0, FIELDS(
        ARRAY_FIELDS,
        {"from", FIELD_NUMBER},
        {"to", FIELD_NUMBER},
        {"keep_over", FIELD_UINT},
        {"raw_structs", FIELD_BOOL},
        ACCEPT_DAMAGE)},
    {"rm", method_rm, WORKS_WHILE_STOPPING, FIELDS({"name", FIELD_TEXT | FIELD_REQUIRED})},
    {"arrays", method_arrays, WORKS_WHILE_STOPPING, NO_FIELDS},
    {"array_new", method_array_new, 0, FIELDS(
        {"kind", FIELD_TEXT | FIELD_REQUIRED},
        {"dtype", FIELD_TEXT | FIELD_REQUIRED},
        {"shape", FIELD_LIST | FIELD_REQUIRED},
        {"device", FIELD_TEXT})},
    {"array_free", method_array_free, WORKS_WHILE_STOPPING, FIELDS(
        {"id", FIELD_UINT | FIELD_REQUIRED})},
    {"array_write", method_array_write, 0, FIELDS(
        ARRAY_FIELDS, {"offset", FIELD_UINT}, {"data", FIELD_BYTES}, {"out_of", FIELD_UINT})},
    {"array_read", method_array_read, 0, FIELDS(
        ARRAY_FIELDS, {"offset", FIELD_UINT}, {"size", FIELD_UINT}, {"into", FIELD_UINT},
        ACCEPT_DAMAGE)},
    {"array_map", method_array_map, 0, FIELDS(
        ARRAY_FIELDS, {"writable", FIELD_BOOL}, ACCEPT_DAMAGE)},
    {"array_unmap", method_array_unmap, WORKS_WHILE_STOPPING, FIELDS(
        {"id", FIELD_UINT | FIELD_REQUIRED})},
    {"history", method_history, WORKS_WHILE_STOPPING, FIELDS(
        {"job", FIELD_UINT},
        {"before", FIELD_UINT},
        {"limit", FIELD_UINT},
        {"kernel", FIELD_TEXT},
        {"client", FIELD_TEXT},
        {"state", FIELD_TEXT},
        {"since_us", FIELD_UINT},
        {"until_us", FIELD_UINT})},
    {"status", method_status, WORKS_WHILE_STOPPING, NO_FIELDS},
    {"activity", method_activity, WORKS_WHILE_STOPPING, FIELDS({"limit", FIELD_UINT})},
    {"progress", method_progress, WORKS_WHILE_STOPPING, FIELDS(
        {"job", FIELD_UINT}, {"connection", FIELD_UINT})},
    {"stop", method_stop, WORKS_WHILE_STOPPING, FIELDS({"force", FIELD_BOOL})},
    {"shortcut", method_shortcut, 0, FIELDS({"layout", FIELD_UINT | FIELD_REQUIRED})},
    {"version", method_version, WORKS_WHILE_STOPPING, NO_FIELDS},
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

static void run_method(Call *call, const Method *method)
{
    bool is_taken =
        call_is_wanted(call) &&
        (call->server->phase == SERVER_RUNNING || (method->flags & WORKS_WHILE_STOPPING) ||
         FAIL(&call->error, ERROR_NO_DAEMON, "the daemon is stopping")) &&
        method->call(call);
    if (!is_taken) {
        call_fail(call);
    }
}

static void on_libraries_read(Call *call)
{
    run_method(call, find_method(object_text(object_at(&call->message.root, 2)), &call->error));
}

void methods_call(Call *call, Text name)
{
    const Method *method = find_method(name, &call->error);
    if (!method || (method->fields && !fields_check(call->fields, method->fields, &call->error))) {
        call_fail(call);
    } else if (!(method->flags & USES_LIBRARIES) ||
               !library_files_refresh(call, on_libraries_read)) {
        run_method(call, method);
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
