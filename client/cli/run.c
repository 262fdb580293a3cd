/* The commands `run`, `map`, `submit`, `wait` and `cancel`. */
#include "client/cli/run.h"

#include "client/cli/json.h"
#include "client/cli/result.h"
#include "client/cli/values.h"

#include <inttypes.h>
#include <stdlib.h>

#define EXPRESSION_PREFIX "expression="

/* The operand that is map's expression: the one of that name, or else the first. 0 for none. */
static size_t find_expression(const Session *session)
{
    const Words *words = &session->operands;
    if (strcmp(words->items[0], "map") != 0 || option_value(&session->options, OPTION_FILE)) {
        return 0;
    }
    size_t index = words->count - 1;
    while (index > 1 && !text_starts_with(text_of(words->items[index]), EXPRESSION_PREFIX)) {
        index--;
    }
    return index;
}

static void add_expression(const char *word, Container *named)
{
    bool has_name = text_starts_with(text_of(word), EXPRESSION_PREFIX);
    encode_string(map_entry(named, "expression"),
                  word + (has_name ? strlen(EXPRESSION_PREFIX) : 0));
}

static bool add_values(Session *session, bool named, Buffer *out)
{
    Container container = named ? encode_map(out) : encode_list(out);
    size_t expression = find_expression(session);
    if (named && expression > 0) {
        add_expression(session->operands.items[expression], &container);
    }
    for (size_t index = 1; index < session->operands.count; index++) {
        const char *value;
        Text name = split_name(session->operands.items[index], &value);
        if (named != (name.size > 0) || index == expression) {
            continue;
        }
        list_entry(&container);
        if (named) {
            encode_text(out, name);
        }
        if (!value_to_packed(session, value, name, out)) {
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

bool run_add_job_fields(Session *session, Container *fields)
{
    encode_string(map_entry(fields, "priority"), option_value(&session->options, OPTION_PRIORITY));
    session_add_flag(session, OPTION_CHECK, "check", fields);
    session_add_flag(session, OPTION_ACCEPT_DAMAGE, "accept_damage", fields);
    return add_timeout(session, fields) &&
           session_add_count(session, OPTION_REPEAT, "repeat", fields) &&
           destinations_add_fields(session, fields);
}

/* The files are read before anything is sent, so that a mistake in one starts no daemon. */
static bool write_run(Session *session)
{
    bool is_built_in =
        !option_value(&session->options, OPTION_FILE) && !strchr(session->operands.items[0], '.');
    session->takes_floats = is_built_in;
    Container fields = session_begin(session);
    encode_string(map_entry(&fields, "kernel"), session->operands.items[0]);
    return add_extents(session, OPTION_THREADS, "threads", &fields) &&
           add_extents(session, OPTION_GROUPS, "groups", &fields) &&
           add_extents(session, OPTION_GROUP_SIZE, "group_size", &fields) &&
           run_add_job_fields(session, &fields) &&
           add_values(session, false, map_entry(&fields, "args")) &&
           add_values(session, true, map_entry(&fields, "named_args")) &&
           session_add_build_fields(session, option_value(&session->options, OPTION_FILE), &fields);
}

static bool submit(Session *session)
{
    const Object *result = session_call(session, "submit");
    if (result && session->as_json) {
        json_print(result);
    } else if (result) {
        printf("%" PRIu64 "\n", object_uint(object_get(result, "job")));
    }
    return result != NULL;
}

bool run_job(Session *session, const char *method, bool (*write_request)(Session *session))
{
    Destinations destinations;
    bool is_done = destinations_read(&destinations, session) &&
                   (!session->is_detached || destinations.count == 0 ||
                    FAIL(&session->error, ERROR_BAD_ARGUMENT,
                         "a submitted job writes no file; give '-o %s' to 'metalctl wait'",
                         destinations.items[0].file.path)) &&
                   write_request(session) &&
                   (session->is_detached ? submit(session)
                                         : result_fetch_and_show(session, method, &destinations));
    free(destinations.items);
    return is_done;
}

bool command_run(Session *session)
{
    return run_job(session, "run", write_run);
}

/* It is `run map`: the command's own name is the kernel's. */
bool command_map(Session *session)
{
    session->operands = session->options.operands;
    return command_run(session);
}

bool command_submit(Session *session)
{
    session->is_detached = true;
    return command_run(session);
}

static bool write_job_number(Session *session)
{
    uint64_t number;
    if (!text_to_uint(text_of(session->operands.items[0]), &number)) {
        return FAIL(&session->error, ERROR_BAD_ARGUMENT,
                    "a job is given by its number, not as '%s'", session->operands.items[0]);
    }
    Container fields = session_begin(session);
    encode_uint(map_entry(&fields, "job"), number);
    session->awaited_job = number;
    return true;
}

bool command_wait(Session *session)
{
    if (destinations_have_arrays(&session->options.values[OPTION_OUTPUT])) {
        return FAIL(
            &session->error, ERROR_BAD_ARGUMENT,
            "an output goes to a named array when the job runs; give that -o to 'metalctl submit'");
    }
    return run_job(session, "wait", write_job_number);
}

bool command_cancel(Session *session)
{
    const Object *result = write_job_number(session) ? session_call(session, "cancel") : NULL;
    if (result && session->as_json) {
        json_print(result);
    } else if (result) {
        printf("Cancelled job %" PRIu64 ".%s\n", object_uint(object_get(result, "job")),
               object_is_true(object_get(result, "was_running"))
                   ? " It keeps the device until it ends or times out, and may still change its "
                     "arrays."
                   : "");
    }
    return result != NULL;
}
