#include "client/cli/session.h"

#include "client/cli/json.h"
#include "client/cli/outputs.h"
#include "client/cli/print.h"
#include "client/cli/values.h"

#include <inttypes.h>
#include <stdlib.h>

static bool add_values(Session *session, bool named, Buffer *out)
{
    Container container = named ? encode_map(out) : encode_list(out);
    for (size_t index = 1; index < session->operands.count; index++) {
        const char *value;
        Text name = split_name(session->operands.items[index], &value);
        if (named != (name.size > 0)) {
            continue;
        }
        list_entry(&container);
        if (named) {
            encode_text(out, name);
        }
        if (!value_to_packed(value, out, &session->error)) {
            return false;
        }
    }
    return true;
}

static bool add_extents(Session *session, OptionName option, const char *name, Container *fields)
{
    const char *word = option_value(&session->options, option);
    Shape extents = {0};
    if (!word) {
        return true;
    }
    if (!shape_from_text(text_of(word), &extents) || extents.rank > 3) {
        return FAIL(&session->error, ERROR_BAD_ARGUMENT,
                    "%s takes one to three whole numbers, as in 1024 or 32,8, not '%s'",
                    option_flag(option), word);
    }
    encode_shape(map_entry(fields, name), &extents);
    return true;
}

static bool add_timeout(Session *session, Container *fields)
{
    const char *word = option_value(&session->options, OPTION_TIMEOUT);
    if (!word) {
        return true;
    }
    char *end;
    encode_real(map_entry(fields, "timeout"), strtod(word, &end));
    return (end != word && *end == '\0') ||
           FAIL(&session->error, ERROR_BAD_ARGUMENT,
                "--timeout takes a number of seconds, not '%s'", word);
}

/* The files are read before anything is sent, so that a mistake in one starts no daemon. */
static bool write_request(Session *session)
{
    Container fields = session_begin(session);
    encode_string(map_entry(&fields, "kernel"), session->operands.items[0]);
    encode_string(map_entry(&fields, "priority"), option_value(&session->options, OPTION_PRIORITY));
    return add_extents(session, OPTION_THREADS, "threads", &fields) &&
           add_extents(session, OPTION_GROUPS, "groups", &fields) &&
           add_extents(session, OPTION_GROUP_SIZE, "group_size", &fields) &&
           add_timeout(session, &fields) &&
           session_add_count(session, OPTION_REPEAT, "repeat", &fields) &&
           add_values(session, false, map_entry(&fields, "args")) &&
           add_values(session, true, map_entry(&fields, "named_args")) &&
           session_add_build_fields(session, option_value(&session->options, OPTION_FILE), &fields);
}

/* An output that went to a file is under "files" instead. */
static void print_outputs_as_json(const Object *outputs, const Destinations *destinations,
                                  bool of_files)
{
    const char *separator = "";
    printf("\"%s\": {", of_files ? "files" : "outputs");
    for (size_t index = 0; index < object_count(outputs); index++) {
        const msgpack_object_kv *entry = &outputs->via.map.ptr[index];
        const char *path = destinations_path_of(destinations, &entry->val);
        if (of_files != (path != NULL)) {
            continue;
        }
        fputs(separator, stdout);
        json_write(&entry->key, stdout);
        fputs(": ", stdout);
        if (path) {
            json_write_text(text_of(path), stdout);
        } else {
            json_write(&entry->val, stdout);
        }
        separator = ", ";
    }
    fputs(of_files ? "}}\n" : "}, ", stdout);
}

static void print_as_json(const Object *result, const Destinations *destinations)
{
    fputc('{', stdout);
    for (size_t index = 0; index < object_count(result); index++) {
        const msgpack_object_kv *entry = &result->via.map.ptr[index];
        if (!text_is(object_text(&entry->key), "outputs")) {
            json_write(&entry->key, stdout);
            fputs(": ", stdout);
            json_write(&entry->val, stdout);
            fputs(", ", stdout);
        }
    }
    print_outputs_as_json(object_get(result, "outputs"), destinations, false);
    print_outputs_as_json(object_get(result, "outputs"), destinations, true);
}

/* A single output is printed bare, so that it can be piped into the next metalctl. */
static void print_outputs(const Object *outputs, const Destinations *destinations)
{
    for (size_t index = 0; index < object_count(outputs); index++) {
        const msgpack_object_kv *entry = &outputs->via.map.ptr[index];
        TypedArray array;
        if (destinations_path_of(destinations, &entry->val)) {
            continue;
        }
        if (object_count(outputs) > 1) {
            print_safely(stdout, "%.*s:\n", TEXT_ARGS(object_text(&entry->key)));
        }
        if (object_as_array(&entry->val, &array)) {
            print_array(&array);
        } else {
            json_print(&entry->val);
        }
    }
}

static void print_summary(const Object *result)
{
    fflush(stdout);
    print_safely(stderr, "job %" PRIu64 " on %.*s: threads %s, group %s, ran %s",
                 object_uint(object_get(result, "job")),
                 TEXT_ARGS(object_text(object_get(result, "device"))),
                 extents_text(object_get(result, "threads")).text,
                 extents_text(object_get(result, "group_size")).text,
                 duration_text(larger(object_uint(object_get(result, "run_ns")), 1)).text);
    if (object_is_true(object_get(result, "compiled"))) {
        fprintf(stderr, ", compiled in %s",
                duration_text(object_uint(object_get(result, "compile_ns"))).text);
    }
    fputc('\n', stderr);
}

static void print_result(const Session *session, const Object *result,
                         const Destinations *destinations)
{
    const Object *warnings = object_get(result, "warnings");
    for (size_t index = 0; index < object_count(warnings); index++) {
        print_safely(stderr, "metalctl: warning: %.*s\n",
                     TEXT_ARGS(object_text(object_at(warnings, index))));
    }
    if (session->as_json) {
        print_as_json(result, destinations);
    } else {
        print_outputs(object_get(result, "outputs"), destinations);
        print_summary(result);
    }
}

bool command_run(Session *session)
{
    Destinations destinations;
    const Object *result = destinations_read(&destinations, &session->options.values[OPTION_OUTPUT],
                                             &session->error) &&
                                   write_request(session)
                               ? session_call(session, "run")
                               : NULL;
    bool is_done = result && destinations_write(&destinations, result, &session->error);
    if (is_done) {
        print_result(session, result, &destinations);
    }
    free(destinations.items);
    return is_done;
}
