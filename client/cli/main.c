/* metalctl: finding the command, its help, and the exit status. */
#include "client/cli/commands.h"
#include "client/cli/json.h"
#include "client/cli/print.h"

#include <errno.h>

enum {
    EXIT_DONE,
    EXIT_JOB_FAILED,
    EXIT_BAD_INPUT,
    EXIT_NO_DAEMON
};

static void print_overview(FILE *stream)
{
    fputs("Usage: metalctl COMMAND [ARGUMENT]... [OPTION]...\n\nRuns Metal kernels through the "
          "metald daemon, which starts when it is needed.\n\nCommands:\n",
          stream);
    for (size_t index = 0; index < command_count; index++) {
        fprintf(stream, "  %-9s %s\n", commands[index].name, commands[index].summary);
    }
    fprintf(stream, "\nExamples:\n%s", commands[0].examples);
    fputs("\n'metalctl COMMAND --help' has each one's options.\nExit status: 0 done, 1 the job "
          "failed, 2 bad usage or input, 3 no daemon.\n",
          stream);
}

static void print_help(const Command *command)
{
    printf("Usage: metalctl %s %s%s[OPTION]...\n\n%s.\n\n", command->name, command->usage,
           command->usage[0] ? " " : "", command->summary);
    if (command->details) {
        printf("%s\n", command->details);
    }
    puts("Options:");
    options_print_help(command->options | COMMON_OPTIONS);
    printf("\nExamples:\n%s", command->examples);
}

static const Command *find_command(const char *name, Error *error)
{
    for (size_t index = 0; index < command_count; index++) {
        if (strcmp(commands[index].name, name) == 0) {
            return &commands[index];
        }
    }
    error_set(error, ERROR_BAD_ARGUMENT, "there is no command '%s'; the commands are", name);
    for (size_t index = 0; index < command_count; index++) {
        buffer_printf(&error->message, "%s %s", index > 0 ? "," : "", commands[index].name);
    }
    return NULL;
}

static bool check_usage(Session *session, const Command *command)
{
    size_t count = session->operands.count;
    if (!session->error.code &&
        (count < command->fewest_operands || count > command->most_operands)) {
        error_set(&session->error, ERROR_BAD_ARGUMENT, "usage: metalctl %s %s", command->name,
                  command->usage);
    }
    if (!session->error.code && options_check(&session->options, command->options | COMMON_OPTIONS,
                                              command->name, &session->error)) {
        return true;
    }
    buffer_printf(&session->error.message, "\nTry 'metalctl %s --help'.", command->name);
    return false;
}

static const char *take_operand(Session *session)
{
    if (session->operands.count == 0) {
        return NULL;
    }
    session->operands.count--;
    return *session->operands.items++;
}

static void dispatch(Session *session)
{
    const char *name = take_operand(session);
    bool wants_help = option_value(&session->options, OPTION_HELP) != NULL;
    if (text_is(text_of(name), "help")) {
        wants_help = true;
        name = take_operand(session);
    }
    if (!name) {
        print_overview(wants_help ? stdout : stderr);
        if (!wants_help && !session->error.code) {
            error_set(&session->error, ERROR_BAD_ARGUMENT, "no command was given");
        }
        return;
    }
    const Command *command = find_command(name, &session->error);
    if (command && wants_help) {
        error_clear(&session->error);
        print_help(command);
    } else if (command && check_usage(session, command)) {
        session->may_start_daemon = !command->needs_running_daemon;
        command->run(session);
    }
}

static int exit_status_of(ErrorCode code)
{
    switch (code) {
    case ERROR_NONE:
        return EXIT_DONE;
    case ERROR_BAD_REQUEST:
    case ERROR_UNKNOWN_METHOD:
    case ERROR_UNKNOWN_KERNEL:
    case ERROR_BAD_ARGUMENT:
    case ERROR_NO_DEVICE:
    case ERROR_LIMIT:
        return EXIT_BAD_INPUT;
    case ERROR_NO_DAEMON:
        return EXIT_NO_DAEMON;
    default:
        return EXIT_JOB_FAILED;
    }
}

static void report_failure(const Session *session)
{
    const Error *error = &session->error;
    /* A compiler's lines stay in the form that editors know. */
    print_safely(stderr, "%s%s\n",
                 error->code == ERROR_COMPILE ? "" : "metalctl: ", error_message(error));
    if (session->as_json) {
        printf("{\"error\": {\"code\": \"%s\", \"message\": ", error_code_name(error->code));
        json_write_text(text_of(error_message(error)), stdout);
        puts("}}");
    }
}

int main(int count, char **arguments)
{
    if (count == 2 && strcmp(arguments[1], "--version") == 0) {
        return printf("metalctl %s\n", metald_version()) < 0;
    }
    Session session = {0};
    options_read(&session.options, count - 1, arguments + 1, &session.error);
    session.operands = session.options.operands;
    session.as_json = option_value(&session.options, OPTION_JSON) != NULL;
    dispatch(&session);
    if ((fflush(stdout) != 0 || ferror(stdout)) && !session.error.code) {
        error_set(&session.error, ERROR_SYSTEM, "cannot write the output: %s", strerror(errno));
    }
    if (session.error.code) {
        report_failure(&session);
    }
    int status = exit_status_of(session.error.code);
    metald_disconnect(session.client);
    options_free(&session.options);
    buffer_free(&session.fields);
    message_free(&session.reply);
    error_clear(&session.error);
    return status;
}
