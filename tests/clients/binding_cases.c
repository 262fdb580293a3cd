/* The functions that bindings to other languages use. */
#include "tests/clients/cases.h"

static bool holds(const void *bytes, size_t size, const char *part)
{
    return bytes && memmem(bytes, size, part, strlen(part));
}

static void a_request_is_a_job(metald_client *client)
{
    size_t size = 0;
    metald_job *job = metald_request_submit(client, "version", NULL, 0);
    const void *reply = metald_job_reply(job, &size);
    CHECK(holds(reply, size, "methods"));
    CHECK_FAILS(metald_submit(job), METALD_BAD_REQUEST, "only once");
    CHECK_FAILS(metald_detach(job, &(uint64_t){0}), METALD_BAD_REQUEST, "only once");

    CHECK(!metald_job_reply(metald_request_submit(client, "nothing", NULL, 0), &size));
    CHECK(metald_error() == METALD_UNKNOWN_METHOD);
    CHECK(!metald_request_submit(client, "version", "\x81", 1));
}

static void a_wait_gives_up(metald_client *client)
{
    static const char fields[] = "\x81\xa4name\xa4held";
    metald_client *other = metald_connect(NULL);
    metald_array *held = metald_array_put(other, "held", METALD_INT32, METALD_SHAPE(1), NULL);
    CHECK(metald_array_map(held, true) != NULL);
    metald_job *job = metald_request_submit(client, "get", fields, sizeof fields - 1);
    CHECK(!metald_wait_for(job, 0) && !metald_wait_for(job, 0.01));
    metald_disconnect(other);
    CHECK(metald_wait_for(job, 1e300) && metald_next_finished(client) == job);
    CHECK(metald_wait(job) == METALD_OK);
}

static void a_source_is_flattened(metald_client *client)
{
    (void)client;
    size_t size = 0;
    metald_memory *memory = metald_flatten_source("int a;", NULL);
    const void *source = metald_memory_data(memory, &size);
    CHECK(holds(source, size, "int a;"));
    metald_memory_free(memory);
    CHECK(!metald_memory_data(metald_flatten_file("missing.metal", NULL), &size));
    CHECK(strstr(metald_error_message(), "missing.metal"));
}

static void memory_outlasts_its_client(metald_client *client)
{
    static const char fields[] = "\x83\xa4kind\xa6shared\xa5"
                                 "dtype\xa5int32\xa5shape\x91\x03";
    metald_client *other = metald_connect(NULL);
    metald_job *job = metald_request_submit(other, "array_new", fields, sizeof fields - 1);
    CHECK(metald_job_request_id(job) == 1);
    metald_memory *memory = metald_job_memory(job);
    metald_disconnect(other);
    size_t size = 0;
    const int32_t *values = metald_memory_data(memory, &size);
    CHECK(values && size == 12 && values[2] == 0);
    metald_memory_free(memory);
    CHECK(!metald_job_memory(metald_request_submit(client, "version", NULL, 0)));
    CHECK(metald_error() == METALD_BAD_REQUEST);
}

int main(int count, char **arguments)
{
    static const Case cases[] = {
        CASE(a_request_is_a_job),
        CASE(a_wait_gives_up),
        CASE(a_source_is_flattened),
        CASE(memory_outlasts_its_client),
    };
    return run_case(cases, sizeof cases / sizeof cases[0], count == 2 ? arguments[1] : NULL);
}
