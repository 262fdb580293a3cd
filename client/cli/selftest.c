#include "client/cli/selftest.h"

#include "client/cli/json.h"
#include "client/cli/print.h"
#include "client/cli/session.h"

#include <inttypes.h>

typedef struct Report {
    const Session *session;
    Buffer packed;
    Container checks;
    size_t failures;
} Report;

static void add_check(Report *report, const char *name, bool passed, Text detail)
{
    Container map = encode_map(list_entry(&report->checks));
    encode_string(map_entry(&map, "name"), name);
    encode_bool(map_entry(&map, "passed"), passed);
    encode_text(map_entry(&map, "detail"), detail);
    report->failures += !passed;
    if (!report->session->as_json) {
        print_safely(stdout, "  %-6s  %s%s%.*s\n", passed ? "ok" : "FAILED", name,
                     detail.size > 0 ? ": " : "", TEXT_ARGS(detail));
    }
}

/* Only Metal has an interface that can describe itself. */
static void check_interface(Report *report, const Object *interface)
{
    uint64_t compared = object_uint(object_get(interface, "compared"));
    Text differences = text_trim(object_text(object_get(interface, "differences")));
    Buffer detail = {0};
    buffer_printf(&detail, "%" PRIu64 " of %" PRIu64 " compared%s%.*s", compared,
                  object_uint(object_get(interface, "calls")), differences.size > 0 ? "\n" : "",
                  TEXT_ARGS(differences));
    add_check(report, "our selectors against the system's types",
              compared > 0 && differences.size == 0, text_of_buffer(&detail));
    buffer_free(&detail);
}

/* The daemon says what a name such as "metal" stands for, or why it cannot be used. */
static const Object *find_device(Session *session)
{
    Container fields = session_begin(session);
    encode_string(map_entry(&fields, "source"), "");
    const Object *answer =
        session_add_build_fields(session, NULL, &fields) ? session_call(session, "kernels") : NULL;
    char name[32];
    snprintf(name, sizeof name, "%.*s", TEXT_ARGS(object_text(object_get(answer, "device"))));
    const Object *devices = object_get(answer ? session_call(session, "status") : NULL, "devices");
    for (size_t index = 0; index < object_count(devices); index++) {
        if (text_is(object_text(object_get(object_at(devices, index), "name")), name)) {
            return object_at(devices, index);
        }
    }
    return NULL;
}

static void run_cases(Report *report, const char *device)
{
    metald_client *client = metald_connect(
        &(metald_options){.size = sizeof(metald_options), .device = device, .name = "selftest"});
    metald_library *library = metald_load_source(client, selftest_source, NULL);
    for (const SelfTest *test = selftests; test->name; test++) {
        const char *complaint = NULL;
        bool passed = test->run(client, library, &complaint);
        add_check(report, test->name, passed,
                  text_of(passed      ? ""
                          : complaint ? complaint
                                      : metald_error_message()));
    }
    metald_disconnect(client);
}

static void print_report_as_json(Report *report, const char *device)
{
    Message checks = {.frame = buffer_take(&report->packed)};
    Error ignored = {0};
    message_decode(&checks, &ignored);
    fputs("{\"device\": ", stdout);
    json_write_text(text_of(device), stdout);
    printf(", \"passed\": %s, \"checks\": ", report->failures == 0 ? "true" : "false");
    json_write(&checks.root, stdout);
    puts("}");
    message_free(&checks);
    error_clear(&ignored);
}

bool command_selftest(Session *session)
{
    const Object *device = find_device(session);
    if (!device) {
        return false;
    }
    char name[32];
    snprintf(name, sizeof name, "%.*s", TEXT_ARGS(object_text(object_get(device, "name"))));
    if (!session->as_json) {
        print_safely(stdout, "%s: %.*s\n", name,
                     TEXT_ARGS(object_text(object_get(device, "description"))));
    }
    Report report = {.session = session};
    report.checks = encode_list(&report.packed);
    if (object_get(device, "interface")) {
        check_interface(&report, object_get(device, "interface"));
    }
    run_cases(&report, name);
    if (session->as_json) {
        print_report_as_json(&report, name);
    } else if (report.failures == 0) {
        printf("All %u checks passed.\n", report.checks.count);
    }
    buffer_free(&report.packed);
    /* The report was this command's one JSON value. */
    session->as_json = false;
    return report.failures == 0 || FAIL(&session->error, ERROR_SYSTEM, "%zu of %u checks failed",
                                        report.failures, report.checks.count);
}
