#include "daemon/msl/preprocess.h"

#include "daemon/msl/diagnostics.h"
#include "daemon/support/embedded.h"
#include "proto/directives.h"

#include <stdlib.h>
#include <sys/wait.h>

#define ESCAPE_DIGITS 8

#ifdef __APPLE__
#define COMPILER_REMEDY "run 'xcode-select --install'"
#else
#define COMPILER_REMEDY "install g++ 11 or later"
#endif

bool msl_run_compiler(const BackendSettings *settings, const char *const *arguments, Text input,
                      Text source, ProcessResult *result, Error *error)
{
    if (!process_run(arguments, input, settings->compile_timeout, result, error)) {
        error_prefix(error, "the compiler did not finish%s: ",
                     error->code == ERROR_TIMEOUT ? " within compile_timeout" : "");
        error->code = error->code == ERROR_SYSTEM ? ERROR_SYSTEM : ERROR_COMPILE;
        return false;
    }
    if (process_succeeded(result)) {
        return true;
    }
    if (WIFSIGNALED(result->status)) {
        return FAIL(error, ERROR_COMPILE, "the compiler crashed: %s",
                    strsignal(WTERMSIG(result->status)));
    }
    diagnostics_report(text_of_buffer(&result->errors), source, error);
    return false;
}

static void append_as_utf8(Buffer *out, uint32_t code)
{
    size_t trailing = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    char bytes[4] = {(char)((0xFF80U >> trailing) | (code >> (6 * trailing)))};
    for (size_t index = 1; index <= trailing; index++) {
        bytes[index] = (char)(0x80U | ((code >> (6 * (trailing - index))) & 0x3FU));
    }
    buffer_append(out, bytes, trailing + 1);
}

/* 0 unless `text` starts with a \U escape of a character beyond ASCII. */
static uint32_t read_escape(const char *text)
{
    char digits[ESCAPE_DIGITS + 1] = "";
    if (text[0] != '\\' || text[1] != 'U' || strspn(text + 2, "0123456789abcdef") < ESCAPE_DIGITS) {
        return 0;
    }
    memcpy(digits, text + 2, ESCAPE_DIGITS);
    unsigned long code = strtoul(digits, NULL, 16);
    return code >= 0x80 && code <= 0x10FFFF ? (uint32_t)code : 0;
}

/* g++ writes a name's letters beyond ASCII as escapes, and signatures need the names themselves. */
static void restore_letters(const char *text, Buffer *out)
{
    for (const char *next; (next = strchr(text, '\\'));) {
        uint32_t code = read_escape(next);
        const char *end = code ? next : next + 1 + (next[1] != '\0');
        buffer_append(out, text, (size_t)(end - text));
        if (code) {
            append_as_utf8(out, code);
        }
        text = code ? next + 2 + ESCAPE_DIGITS : end;
    }
    buffer_append_text(out, text);
}

bool msl_preprocess(const BackendSettings *settings, Text source, Buffer *preprocessed,
                    Error *error)
{
    Buffer input = {0};
    embedded_append(&input, "macros.h");
    buffer_append_text(&input, "#line 1 \"source\"\n");
    /* The front has left only Metal's own includes, and the runtime stands in for those. */
    Text rest = source;
    for (SourceLine line; source_next_line(&rest, &line);) {
        if (!source_line_is_include(&line)) {
            buffer_append(&input, line.whole.data, line.whole.size);
        }
        for (size_t count = 0; source_line_is_include(&line) && count < line.newlines; count++) {
            buffer_append_text(&input, "\n");
        }
    }
    buffer_append_text(&input, "\n");
    const char *arguments[] = {settings->compiler.text,
                               "-E",
                               "-x",
                               "c++",
                               "-std=gnu++14",
                               "-undef",
                               "-nostdinc",
                               "-w",
                               "-",
                               NULL};
    ProcessResult result;
    bool done =
        msl_run_compiler(settings, arguments, text_of_buffer(&input), source, &result, error);
    *preprocessed = (Buffer){0};
    restore_letters(buffer_text(&result.output), preprocessed);
    process_result_free(&result);
    buffer_free(&input);
    return done && (!preprocessed->failed ||
                    FAIL(error, ERROR_OUT_OF_MEMORY, "there is no memory for the source"));
}

/* Without Apple's developer tools, `c++` exists, but only to open a dialog that offers them. */
static bool check_developer_tools(const BackendSettings *settings, Error *error)
{
#ifdef __APPLE__
    if (strcmp(settings->compiler.text, "c++") == 0) {
        ProcessResult result;
        bool are_installed = process_run((const char *[]){"/usr/bin/xcode-select", "-p", NULL},
                                         text_of(""), 30, &result, error) &&
                             process_succeeded(&result);
        process_result_free(&result);
        return are_installed ||
               FAIL(error, ERROR_NO_DEVICE, "Apple's developer tools are not installed");
    }
#else
    (void)settings;
    (void)error;
#endif
    return true;
}

bool msl_identify_compiler(const BackendSettings *settings, const char *flag, Buffer *identity,
                           Error *error)
{
    /* Its predefined macros tell its version, and every feature of the processor that it uses. */
    const char *arguments[] = {
        settings->compiler.text, "-E", "-dM", "-x", "c++", "-std=c++20", "-", flag, NULL};
    ProcessResult result = {0};
    bool works =
        check_developer_tools(settings, error) &&
        process_run(arguments, text_of(""), 30, &result, error) &&
        (process_succeeded(&result) ||
         FAIL(error, ERROR_NO_DEVICE, "%s does not work: %.*s", arguments[0],
              (int)strcspn(buffer_text(&result.errors), "\n"), buffer_text(&result.errors)));
    if (works) {
        buffer_append(identity, result.output.data, result.output.size);
    } else {
        error_set(error, ERROR_NO_DEVICE,
                  "it needs a C++ compiler (%s); " COMPILER_REMEDY
                  " or set 'compiler' in metald.conf, then run 'metalctl stop'",
                  error_message(error));
    }
    process_result_free(&result);
    return works;
}
