#include "client/cli/session.h"

#include "client/cli/json.h"
#include "client/cli/progress.h"
#include "proto/paths.h"

bool session_fail_as_library_did(Session *session)
{
    return FAIL(&session->error, (ErrorCode)metald_error(), "%s", metald_error_message());
}

bool session_connect(Session *session)
{
    if (!session->client) {
        progress_begin("connecting to the daemon");
        session->client = metald_connect(
            &(metald_options){.size = sizeof(metald_options),
                              .flags = session->may_start_daemon ? 0 : METALD_NO_START});
        progress_end();
    }
    return session->client || session_fail_as_library_did(session);
}

Container session_begin(Session *session)
{
    buffer_free(&session->fields);
    return encode_map(&session->fields);
}

static bool request(Session *session, const char *method, const void **result, size_t *size)
{
    progress_begin_call(session->client, method, session->awaited_job);
    metald_status status = metald_request(session->client, method, session->fields.data,
                                          session->fields.size, result, size);
    progress_end();
    return status == METALD_OK || session_fail_as_library_did(session);
}

const Object *session_call(Session *session, const char *method)
{
    const void *result = NULL;
    size_t size = 0;
    message_free(&session->reply);
    if (session->fields.failed) {
        error_set(
            &session->error, ERROR_LIMIT,
            "the request is too large: an array in it must be under 4 GiB, and fit in memory");
    }
    bool is_answered = !session->error.code && session_connect(session) &&
                       request(session, method, &result, &size);
    buffer_free(&session->fields);
    buffer_append(&session->reply.frame, result, size);
    return is_answered && message_decode(&session->reply, &session->error) ? &session->reply.root
                                                                           : NULL;
}

/* A vector may be written as 1,2,3 or as [1,2,3]. */
static bool add_constant(Session *session, const char *word, Container *constants)
{
    size_t name_size = strcspn(word, "=");
    if (name_size == 0 || !word[name_size]) {
        return FAIL(&session->error, ERROR_BAD_ARGUMENT, "--constant takes NAME=VALUE, not '%s'",
                    word);
    }
    const char *value = word + name_size + 1;
    Buffer json = {0};
    buffer_printf(&json, value[0] == '[' ? "%s" : "[%s]", value);
    encode_text(list_entry(constants), (Text){word, name_size});
    bool is_read =
        json_to_packed(text_of_buffer(&json), constants->out, &session->error) ||
        FAIL(&session->error, ERROR_BAD_ARGUMENT,
             "--constant %s: the value must be a number, true, false, or several with commas",
             word);
    buffer_free(&json);
    return is_read;
}

static bool add_constants(Session *session, Container *fields)
{
    const Words *words = &session->options.values[OPTION_CONSTANT];
    if (words->count == 0) {
        return true;
    }
    Container constants = encode_map(map_entry(fields, "constants"));
    for (size_t index = 0; index < words->count; index++) {
        if (!add_constant(session, words->items[index], &constants)) {
            return false;
        }
    }
    return true;
}

bool session_add_library(Session *session, const char *path, Container *fields)
{
    metald_build_options build = {.size = sizeof build,
                                  .include_folders = session->options.values[OPTION_INCLUDE].items};
    if (!session_connect(session)) {
        return false;
    }
    const metald_library *library = metald_load_file(session->client, path, &build);
    encode_string(map_entry(fields, "library"), metald_library_id(library));
    return library || session_fail_as_library_did(session);
}

void session_add_device(const Session *session, Container *fields)
{
    const char *device = option_value(&session->options, OPTION_DEVICE);
    encode_string(map_entry(fields, "device"),
                  device ? device : environment_value("METALD_DEVICE"));
}

void session_add_flag(const Session *session, OptionName option, const char *name,
                      Container *fields)
{
    if (option_value(&session->options, option)) {
        encode_bool(map_entry(fields, name), true);
    }
}

bool session_add_build_fields(Session *session, const char *path, Container *fields)
{
    const Options *options = &session->options;
    const Words *defines = &options->values[OPTION_DEFINE];
    session_add_device(session, fields);
    encode_string(map_entry(fields, "math"), option_value(options, OPTION_MATH));
    if (defines->count > 0) {
        encode_list_of(map_entry(fields, "defines"), defines->count);
    }
    for (size_t index = 0; index < defines->count; index++) {
        encode_string(fields->out, defines->items[index]);
    }
    return add_constants(session, fields) && (!path || session_add_library(session, path, fields));
}

bool session_read_count(Session *session, OptionName option, uint64_t *count)
{
    const char *word = option_value(&session->options, option);
    return !word || text_to_uint(text_of(word), count) ||
           FAIL(&session->error, ERROR_BAD_ARGUMENT, "%s takes a whole number, not '%s'",
                option_flag(option), word);
}

bool session_add_count(Session *session, OptionName option, const char *name, Container *fields)
{
    uint64_t count = 0;
    if (!session_read_count(session, option, &count)) {
        return false;
    }
    if (option_value(&session->options, option)) {
        encode_uint(map_entry(fields, name), count);
    }
    return true;
}
