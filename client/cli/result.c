#include "client/cli/result.h"

#include "client/cli/json.h"
#include "client/cli/print.h"

#include <inttypes.h>

/* An output that went to a file is under "files" instead. */
static void print_outputs_as_json(const Object *outputs, const Destinations *destinations,
                                  bool of_files)
{
    const char *separator = "";
    printf("\"%s\": {", of_files ? "files" : "outputs");
    for (size_t index = 0; index < object_count(outputs); index++) {
        const msgpack_object_kv *entry = &outputs->via.map.ptr[index];
        const char *path = destinations_path_of(destinations, object_text(&entry->key));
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

static const char *find_kept_bytes(void *kept, uint64_t offset)
{
    Text part = kept_fetch(kept, offset);
    return part.size > 0 ? part.data : NULL;
}

void result_print_value(Session *session, const Object *value)
{
    TypedArray array;
    if (output_is_kept(value)) {
        KeptOutput kept;
        if (kept_open(&kept, value, session)) {
            print_fetched_array(&kept.array, find_kept_bytes, &kept);
        }
        kept_close(&kept);
    } else if (object_as_array(value, &array)) {
        print_array(&array);
    } else {
        print_structs(value);
    }
}

static size_t count_printed(const Object *outputs, const Destinations *destinations)
{
    size_t count = 0;
    for (size_t index = 0; index < object_count(outputs); index++) {
        count += !destinations_path_of(destinations, object_text(&outputs->via.map.ptr[index].key));
    }
    return count;
}

/* A single output is printed bare, so that it can be piped into the next metalctl. */
static void print_outputs(Session *session, const Object *outputs, const Destinations *destinations)
{
    for (size_t index = 0; index < object_count(outputs); index++) {
        const msgpack_object_kv *entry = &outputs->via.map.ptr[index];
        if (destinations_path_of(destinations, object_text(&entry->key))) {
            continue;
        }
        if (destinations_use_standard_output(destinations)) {
            print_safely(stderr, "metalctl: warning: '%.*s' is not shown; give it a file with -o\n",
                         TEXT_ARGS(object_text(&entry->key)));
            continue;
        }
        if (count_printed(outputs, destinations) > 1) {
            print_safely(stdout, "%.*s:\n", TEXT_ARGS(object_text(&entry->key)));
        }
        result_print_value(session, &entry->val);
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
    fputs(object_is_true(object_get(result, "checked")) ? ", checked on the CPU\n" : "\n", stderr);
}

void result_print_warnings(const Object *result)
{
    const Object *warnings = object_get(result, "warnings");
    for (size_t index = 0; index < object_count(warnings); index++) {
        print_safely(stderr, "metalctl: warning: %.*s\n",
                     TEXT_ARGS(object_text(object_at(warnings, index))));
    }
}

bool result_fetch_and_show(Session *session, const char *method, Destinations *destinations)
{
    const Object *result = session_call(session, method);
    const Object *outputs = object_get(result, "outputs");
    if (!result || !destinations_write(destinations, outputs, session)) {
        return false;
    }
    result_print_warnings(result);
    if (session->as_json) {
        print_as_json(result, destinations);
    } else {
        print_outputs(session, outputs, destinations);
        print_summary(result);
    }
    return !session->error.code;
}
