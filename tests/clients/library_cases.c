/* libmetald as one program uses it. */
#include "tests/clients/cases.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static metald_job *new_sum(metald_client *client, int64_t left, int64_t right, int32_t *out)
{
    metald_job *job = metald_builtin(client, "add");
    metald_bind_int(job, NULL, left);
    metald_bind_int(job, NULL, right);
    metald_bind_output(job, "out", METALD_INT32, METALD_SCALAR, out);
    return job;
}

static void an_expression(metald_client *client)
{
    const int8_t values[] = {1, 2, 3};
    int8_t results[3] = {0};
    metald_job *job = metald_builtin(client, "map");
    metald_bind_text(job, "expression", "a * scale + 1");
    metald_bind_input(job, "a", METALD_INT8, METALD_SHAPE(3), values);
    metald_bind_int(job, "scale", 10);
    metald_bind_output(job, "out", METALD_INT8, METALD_SHAPE(3), results);
    CHECK(metald_run(job) == METALD_OK);
    CHECK(results[0] == 11 && results[2] == 31);
    CHECK_FAILS(metald_bind_text(job, "expression", NULL), METALD_BAD_REQUEST, "text");
    metald_job_free(job);
}

static const char tinting_source[] =
    "constant int offset [[function_constant(0)]];\n"
    "constant float2 tint [[function_constant(1)]];\n"
    "constant bool flip [[function_constant(2)]];\n"
    "kernel void paint(device float *out, uint index [[thread_position_in_grid]])\n"
    "{ out[index] += (flip ? -1 : 1) * (tint[index] + offset); }\n";

static metald_job *new_tinting(metald_library *library)
{
    metald_job *job = metald_kernel(library, "paint");
    metald_set_constant(job, "offset", METALD_INT64, 1, &(int64_t){10});
    metald_set_constant(job, "tint", METALD_FLOAT64, 2, (double[]){0.5, 0.25});
    metald_set_constant(job, "flip", METALD_BOOL, 1, &(bool){false});
    return job;
}

static void function_constants(metald_client *client)
{
    metald_library *library = metald_load_source(client, tinting_source, NULL);
    float out[2];
    metald_job *job = new_tinting(library);
    metald_bind_output(job, "out", METALD_FLOAT32, METALD_SHAPE(2), out);
    CHECK(metald_run(job) == METALD_OK && out[0] == 10.5F && out[1] == 10.25F);
    metald_set_constant(job, "flip", METALD_BOOL, 1, &(bool){true});
    CHECK(metald_run(job) == METALD_OK && out[0] == -10.5F && out[1] == -10.25F);
    metald_set_constant(job, "offset", METALD_FLOAT32, 1, &(float){1.5F});
    CHECK_FAILS(metald_run(job), METALD_BAD_ARGUMENT, "offset");

    metald_job *list = metald_list(client);
    metald_job *step = new_tinting(library);
    metald_bind_output(list, "sums", METALD_FLOAT32, METALD_SHAPE(2), out);
    metald_bind_listed(step, "out", "sums");
    metald_list_add(list, step);
    metald_set_constant(step, "offset", METALD_UINT8, 1, &(uint8_t){100});
    metald_list_add(list, step);
    CHECK(metald_run(list) == METALD_OK && out[0] == 111 && out[1] == 110.5F);

    CHECK_FAILS(metald_set_constant(list, "a", METALD_FLOAT32, 1, out), METALD_BAD_REQUEST, "step");
    CHECK_FAILS(metald_set_constant(job, "a", METALD_INT8, 5, out), METALD_BAD_ARGUMENT, "1 to 4");
    CHECK_FAILS(metald_set_constant(job, "a", METALD_RAW, 1, out), METALD_BAD_ARGUMENT, "dtype");
}

static void event_loop(metald_client *client)
{
    enum {
        COUNT = 3000
    };

    static int32_t sums[COUNT];
    for (int index = 0; index < COUNT; index++) {
        CHECK(metald_submit(new_sum(client, index, 5, &sums[index])) == METALD_OK);
    }
    for (int finished = 0; finished < COUNT;) {
        metald_job *job = metald_next_finished(client);
        if (job) {
            CHECK(metald_wait(job) == METALD_OK);
            metald_job_free(job);
            finished++;
        } else {
            CHECK(poll(&(struct pollfd){.fd = metald_descriptor(client), .events = POLLIN}, 1,
                       60000) == 1);
        }
    }
    CHECK(metald_next_finished(client) == NULL);
    for (int index = 0; index < COUNT; index++) {
        CHECK(sums[index] == index + 5);
    }
}

/* More than both ends will buffer, so sending has to read replies on the way. */
static void large_jobs_in_flight(metald_client *client)
{
    enum {
        JOBS = 60,
        LENGTH = 1000000
    };

    static float values[LENGTH];
    metald_job *jobs[JOBS];
    for (int index = 0; index < JOBS; index++) {
        values[LENGTH - 1] = (float)index;
        jobs[index] = metald_builtin(client, "add");
        metald_bind_input(jobs[index], "a", METALD_FLOAT32, METALD_SHAPE(LENGTH), values);
        metald_bind_float(jobs[index], "b", 0.5);
        CHECK(metald_submit(jobs[index]) == METALD_OK);
    }
    for (int index = JOBS - 1; index >= 0; index--) {
        CHECK(metald_wait(jobs[index]) == METALD_OK);
        const metald_output *out = metald_job_output(jobs[index], "out");
        CHECK(out && out->dtype == METALD_FLOAT32 && out->shape.extents[0] == LENGTH &&
              ((const float *)out->data)[LENGTH - 1] == (float)index + 0.5F);
    }
}

static void a_job_runs_again(metald_client *client)
{
    const char *defines[] = {"STEP=3", NULL};
    metald_build_options options = {.size = sizeof options, .defines = defines};
    metald_library *library = metald_load_source(
        client, "kernel void k(device int &x, constant int &by) { x += by * STEP; }", &options);
    metald_job *job = metald_kernel(library, "k");
    metald_library_free(library);
    int32_t value = 1;
    metald_bind_inout(job, "x", METALD_INT32, METALD_SCALAR, &value);
    metald_bind_int(job, "by", 10);
    CHECK(metald_run(job) == METALD_OK && value == 31);
    metald_bind_int(job, "by", 100);
    metald_set_repeat(job, 2);
    CHECK(metald_run(job) == METALD_OK && value == 631);
    const metald_result *result = metald_job_result(job);
    CHECK(result && result->job > 0 && !result->compiled && result->threads[0] == 1 &&
          result->run_seconds > 0);
}

static void resident_arrays(metald_client *client)
{
    enum {
        LENGTH = 5000000
    };

    static int32_t values[LENGTH];
    for (int index = 0; index < LENGTH; index++) {
        values[index] = index;
    }
    metald_array *array = metald_array_resident(client, METALD_INT32, METALD_SHAPE(LENGTH));
    CHECK(metald_array_size(array) == sizeof values && metald_array_data(array) == NULL);
    CHECK(metald_array_write(array, 0, values, sizeof values) == METALD_OK);
    metald_job *job = metald_builtin(client, "add");
    metald_bind_array(job, "a", array);
    metald_bind_array(job, "b", array);
    metald_bind_array(job, "out", array);
    CHECK(metald_submit(job) == METALD_OK);
    const int32_t *mapped = metald_array_map(array, false);
    CHECK(mapped && mapped[LENGTH - 1] == 2 * (LENGTH - 1));
    CHECK_FAILS(metald_run(job), METALD_BAD_ARGUMENT, "unmap");
    CHECK(metald_array_unmap(array) == METALD_OK);
    CHECK(metald_array_read(array, 4, values, sizeof values - 4) == METALD_OK);
    for (int index = 0; index < LENGTH - 1; index++) {
        CHECK(values[index] == 2 * (index + 1));
    }
    CHECK_FAILS(metald_array_write(array, 8, values, sizeof values), METALD_BAD_ARGUMENT,
                "not inside");
}

static void structs_as_maps(metald_client *client)
{
    metald_job *job = metald_kernel(
        metald_load_source(client, "struct S { int n; }; kernel void k(device S &s) { s.n++; }",
                           NULL),
        "k");
    metald_bind_packed(job, "s", "\x81\xa1n\x07", 4);
    CHECK(metald_run(job) == METALD_OK);
    const metald_output *out = metald_job_output(job, "s");
    CHECK(out && out->packed && out->size == 4 && memcmp(out->data, "\x81\xa1n\x08", 4) == 0);
    CHECK_FAILS(metald_bind_packed(job, "s", "\x81\xa1n", 3), METALD_BAD_REQUEST, "MessagePack");
}

static void one_check_covers_the_calls_before_it(metald_client *client)
{
    metald_job *job = metald_kernel(metald_load_file(client, "absent.metal", NULL), "k");
    metald_bind_int(job, "n", 1);
    CHECK_FAILS(metald_run(job), METALD_BAD_ARGUMENT, "absent.metal");
    job = metald_builtin(client, "sum");
    metald_bind_array(job, "a",
                      metald_array_shared(client, METALD_FLOAT32, METALD_SHAPE((size_t)1 << 50)));
    CHECK_FAILS(metald_run(job), METALD_LIMIT_EXCEEDED, "max_memory");
    CHECK_FAILS(metald_wait(metald_builtin(client, "sum")), METALD_BAD_REQUEST,
                "not been submitted");
    CHECK(strcmp(metald_status_name(metald_error()), "bad_request") == 0);
}

static void outputs_keep_their_type(metald_client *client)
{
    double wide[2] = {1, 2};
    metald_job *job = metald_kernel(
        metald_load_source(client, "kernel void k(device float *x) { *x = 9; }", NULL), "k");
    metald_bind_inout(job, "x", METALD_FLOAT64, METALD_SHAPE(2), wide);
    CHECK_FAILS(metald_run(job), METALD_BAD_ARGUMENT, "float32");
    metald_bind_output(job, "x", METALD_INT64, METALD_SHAPE(2), wide);
    CHECK_FAILS(metald_run(job), METALD_BAD_ARGUMENT, "own type");
    CHECK(wide[0] == 1 && wide[1] == 2);
}

static void a_freed_job_writes_nothing(metald_client *client)
{
    int32_t dropped = -1;
    int32_t kept = -1;
    metald_job *job = new_sum(client, 1, 2, &dropped);
    CHECK(metald_submit(job) == METALD_OK);
    CHECK_FAILS(metald_submit(job), METALD_BAD_REQUEST, "already running");
    metald_job_free(job);
    CHECK(metald_run(new_sum(client, 3, 4, &kept)) == METALD_OK && kept == 7 && dropped == -1);
}

static void options_can_grow(metald_client *client)
{
    (void)client;

    struct {
        metald_options known;
        uint64_t later;
    } longer = {{.size = sizeof longer}, 0};

    metald_client *other = metald_connect(&longer.known);
    CHECK(other != NULL);
    metald_disconnect(other);
    longer.later = 1;
    CHECK(metald_connect(&longer.known) == NULL && strstr(metald_error_message(), "does not have"));
    CHECK(metald_connect(&(metald_options){0}) == NULL && strstr(metald_error_message(), "sizeof"));
}

static void a_child_cannot_use_its_parents_client(metald_client *client)
{
    int32_t sum = 0;
    metald_job *job = new_sum(client, 20, 22, &sum);
    CHECK(metald_submit(job) == METALD_OK);
    pid_t child = fork();
    if (child == 0) {
        CHECK_FAILS(metald_wait(job), METALD_NO_DAEMON, "fork");
        metald_disconnect(client);
        _exit(0);
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK(metald_wait(job) == METALD_OK && sum == 42);
}

static void a_daemon_that_has_gone_raises_no_signal(metald_client *client)
{
    signal(SIGPIPE, SIG_DFL);
    int32_t sum = 0;
    CHECK(metald_request(client, "stop", NULL, 0, NULL, NULL) == METALD_OK);
    CHECK(poll(&(struct pollfd){.fd = metald_descriptor(client), .events = POLLIN}, 1, 60000) == 1);
    CHECK_FAILS(metald_run(new_sum(client, 1, 2, &sum)), METALD_NO_DAEMON, "stopped");
}

int main(int count, char **arguments)
{
    static const Case cases[] = {

        CASE(event_loop),
        CASE(large_jobs_in_flight),
        CASE(a_job_runs_again),
        CASE(resident_arrays),
        CASE(structs_as_maps),
        CASE(an_expression),
        CASE(function_constants),
        CASE(one_check_covers_the_calls_before_it),
        CASE(outputs_keep_their_type),
        CASE(a_freed_job_writes_nothing),
        CASE(options_can_grow),
        CASE(a_child_cannot_use_its_parents_client),
        CASE(a_daemon_that_has_gone_raises_no_signal),
    };

    return run_case(cases, sizeof cases / sizeof cases[0], count == 2 ? arguments[1] : NULL);
}
