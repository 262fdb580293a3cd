/* The commands `kernels`, `compile`, `load` and `unload`. */
#include "client/cli/session.h"

#include "client/cli/json.h"
#include "client/cli/print.h"

#include <inttypes.h>
#include <unistd.h>

static void print_builtins(const Object *kernels)
{
    Table table = {.alignments = "ll"};
    table_add_each(&table, "BUILT-IN DESCRIPTION");
    for (size_t index = 0; index < object_count(kernels); index++) {
        table_add_field(&table, object_at(kernels, index), "signature");
        table_add_field(&table, object_at(kernels, index), "summary");
    }
    table_print(&table);
}

static bool print_libraries(Session *session)
{
    const Object *libraries = session_call(session, "libraries");
    if (object_count(libraries) == 0) {
        return libraries != NULL;
    }
    Table table = {.alignments = "ll"};
    table_add_each(&table, "LIBRARY FILE");
    for (size_t index = 0; index < object_count(libraries); index++) {
        table_add_field(&table, object_at(libraries, index), "name");
        table_add_field(&table, object_at(libraries, index), "file");
    }
    fputc('\n', stdout);
    table_print(&table);
    return true;
}

static void add_member(Table *table, const Object *member)
{
    uint64_t padding = object_uint(object_get(member, "padding"));
    table_add(table, "%s", "");
    table_add(table, "  .%.*s", TEXT_ARGS(object_text(object_get(member, "name"))));
    table_add_field(table, member, "type");
    table_add_field(table, member, "offset");
    table_add_field(table, member, "size");
    if (padding > 0) {
        table_add(table, "then %" PRIu64 " byte%s of padding", padding, padding == 1 ? "" : "s");
    } else {
        table_add(table, "%s", "");
    }
}

static void add_parameter(Table *table, const Object *parameter)
{
    bool is_resource =
        text_is_one_of(object_text(object_get(parameter, "kind")), "texture sampler");
    const char *access = !object_is_true(object_get(parameter, "writable"))  ? "read"
                         : object_is_true(object_get(parameter, "readable")) ? "read, write"
                                                                             : "write";
    table_add(table, "%.*s(%" PRIu64 ")", TEXT_ARGS(object_text(object_get(parameter, "kind"))),
              object_uint(object_get(parameter, "index")));
    table_add_field(table, parameter, "name");
    table_add(table, "%.*s%s", TEXT_ARGS(object_text(object_get(parameter, "type"))),
              is_resource                                          ? ""
              : object_is_true(object_get(parameter, "reference")) ? " &"
                                                                   : " *");
    table_add(table, "-");
    if (is_resource) {
        table_add(table, "-");
    } else {
        table_add_field(table, parameter, "size");
    }
    table_add(table, "%s", object_is_true(object_get(parameter, "enabled")) ? access : "off");
    const Object *members = object_get(parameter, "members");
    for (size_t index = 0; index < object_count(members); index++) {
        add_member(table, object_at(members, index));
    }
}

static void print_kernel(const Object *kernel)
{
    const Object *parameters = object_get(kernel, "parameters");
    Text missing = object_text(object_get(kernel, "missing_constants"));
    print_safely(stdout, "%.*s\n", TEXT_ARGS(object_text(object_get(kernel, "signature"))));
    Table table = {.alignments = "lllrrl", .indent = "  "};
    if (object_count(parameters) > 0) {
        table_add_each(&table, "SLOT NAME TYPE OFFSET SIZE ACCESS");
    }
    for (size_t index = 0; index < object_count(parameters); index++) {
        add_parameter(&table, object_at(parameters, index));
    }
    table_print(&table);
    if (object_is_true(object_get(kernel, "uses_threadgroup_memory"))) {
        printf("  needs --group-size, of up to %" PRIu64 " threads\n",
               object_uint(object_get(kernel, "max_group_size")));
    }
    if (missing.size > 0) {
        print_safely(stdout, "  needs --constant for %.*s\n", TEXT_ARGS(missing));
    }
}

/* The file may be given with -f or as the operand, which may also be a library's name. */
static const Object *ask_for_kernels(Session *session, const char *method, const char **path)
{
    Container fields = session_begin(session);
    *path = option_value(&session->options, OPTION_FILE);
    if (*path && session->operands.count > 0) {
        error_set(&session->error, ERROR_BAD_ARGUMENT, "give one file, not two");
    }
    const char *operand = session->operands.items[0];
    bool is_library = operand && !strpbrk(operand, "./") && access(operand, F_OK) != 0;
    *path = *path ? *path : operand;
    if (is_library) {
        encode_string(map_entry(&fields, "library"), operand);
    }
    return !session->error.code &&
                   session_add_build_fields(session, is_library ? NULL : *path, &fields)
               ? session_call(session, method)
               : NULL;
}

bool command_kernels(Session *session)
{
    const char *path;
    const Object *result = ask_for_kernels(session, "kernels", &path);
    const Object *kernels = object_get(result, "kernels");
    if (!result) {
        return false;
    }
    if (session->as_json) {
        json_print(kernels);
    } else if (!path) {
        print_builtins(kernels);
        return print_libraries(session);
    } else if (object_count(kernels) == 0) {
        print_safely(stdout, "%s has no kernels\n", path);
    }
    for (size_t index = 0; path && !session->as_json && index < object_count(kernels); index++) {
        fputs(index > 0 ? "\n" : "", stdout);
        print_kernel(object_at(kernels, index));
    }
    return true;
}

bool command_compile(Session *session)
{
    if (session->operands.count == 0 && !option_value(&session->options, OPTION_FILE)) {
        return FAIL(&session->error, ERROR_BAD_ARGUMENT, "name the .metal file to compile");
    }
    const char *path;
    const Object *result = ask_for_kernels(session, "compile", &path);
    size_t count = object_count(object_get(result, "kernels"));
    if (result && session->as_json) {
        json_print(result);
    } else if (result) {
        print_safely(stdout, "%s: %zu kernel%s built for %.*s\n", path, count,
                     count == 1 ? "" : "s", TEXT_ARGS(object_text(object_get(result, "device"))));
    }
    return result != NULL;
}

static void print_loaded(const Session *session, const char *name, const Object *kernels)
{
    if (session->as_json) {
        fputs("{\"library\": ", stdout);
        json_write_text(text_of(name), stdout);
        fputs(", \"kernels\": ", stdout);
        json_write(kernels ? kernels : &(Object){0}, stdout);
        puts("}");
        return;
    }
    print_safely(stdout, "Loaded %s.\n", name);
    for (size_t index = 0; index < object_count(kernels); index++) {
        print_safely(stdout, "  %s.%.*s\n", name,
                     TEXT_ARGS(object_text(object_get(object_at(kernels, index), "signature"))));
    }
}

bool command_load(Session *session)
{
    const char *name = session->operands.items[0];
    const char *path = session->operands.items[1];
    const metald_build_options build = {.size = sizeof build,
                                        .include_folders =
                                            session->options.values[OPTION_INCLUDE].items,
                                        .defines = session->options.values[OPTION_DEFINE].items};
    Container fields = session_begin(session);
    bool is_loaded = (option_value(&session->options, OPTION_FORCE)
                          ? session_connect(session)
                          : session_add_build_fields(session, path, &fields) &&
                                session_call(session, "compile")) &&
                     (metald_register_file(session->client, name, path, &build) == METALD_OK ||
                      session_fail_as_library_did(session));
    if (is_loaded) {
        print_loaded(session, name, object_get(&session->reply.root, "kernels"));
    }
    return is_loaded;
}

bool command_unload(Session *session)
{
    bool is_unloaded =
        session_connect(session) &&
        (metald_unregister(session->client, session->operands.items[0]) == METALD_OK ||
         session_fail_as_library_did(session));
    if (is_unloaded && session->as_json) {
        puts("{}");
    }
    return is_unloaded;
}
