/* libmetald's streams, stages, and lists that steer themselves. */
#include "tests/clients/cases.h"

#include <math.h>

#define COUNT 100000

static int32_t first_of(metald_frame *frame)
{
    int32_t value = 0;
    CHECK(frame && metald_array_read(frame->array, 0, &value, sizeof value) == METALD_OK);
    return value;
}

static void a_pipeline(metald_client *client)
{
    metald_stream *in = metald_stream_open(client, "in", NULL);
    metald_client *other = metald_connect(NULL);
    metald_reader *reader = metald_reader_open(metald_stream_open(other, "out", NULL), NULL, 0);
    metald_job *job = metald_builtin(client, "sum");
    metald_bind_stream(job, "a", "in");
    CHECK_FAILS(metald_run(job), METALD_BAD_ARGUMENT, "metald_stage_attach");
    metald_feed_output(job, "out", "out");
    CHECK(metald_stage_attach(job, "total") == METALD_OK);

    for (int32_t round = 1; round <= 20; round++) {
        size_t count = COUNT + (size_t)round;
        metald_array *slot = metald_borrow(in, METALD_INT32, METALD_SHAPE(count));
        int32_t *values = metald_array_data(slot);
        CHECK(values != NULL);
        for (size_t index = 0; index < count; index++) {
            values[index] = round;
        }
        CHECK(metald_send(in, METALD_INT32, METALD_SHAPE(COUNT), values, 60) == METALD_OK);
        CHECK(metald_send_array(in, slot, 60) == METALD_OK);
        metald_frame *copied = metald_receive(reader, INFINITY);
        metald_frame *borrowed = metald_receive(reader, INFINITY);
        CHECK(first_of(copied) == round * COUNT && first_of(borrowed) == round * (COUNT + round));
        CHECK(borrowed->number == metald_stream_last_sent(in) && borrowed->dropped == 0);
        metald_release(copied);
        metald_release(borrowed);
    }
    CHECK(metald_send(in, METALD_RAW, METALD_SHAPE(3), "abc", 60) == METALD_OK);
    CHECK(metald_stream_close(in) == METALD_OK);
    metald_frame *failed = metald_receive(reader, 60);
    CHECK(!failed->array && failed->status == METALD_BAD_ARGUMENT && strstr(failed->error, "raw"));
    CHECK(metald_receive(reader, 60)->is_end);
    CHECK_FAILS(metald_stream_remove(in), METALD_BAD_ARGUMENT, "detach");
    CHECK(metald_stage_detach(client, "total") == METALD_OK &&
          metald_stream_remove(in) == METALD_OK);
    metald_disconnect(other);
}

static void readers_and_deadlines(metald_client *client)
{
    metald_stream_options options = {sizeof options, .depth = 1};
    metald_stream *stream = metald_stream_open(client, "s", &options);
    metald_reader *reader = metald_reader_open(stream, "r", 0);
    CHECK(!metald_receive(reader, 0) && metald_error() == METALD_TIMEOUT);
    CHECK(metald_send(stream, METALD_INT32, METALD_SCALAR, &(int32_t){7}, 0) == METALD_OK);
    metald_array *slot = metald_borrow(stream, METALD_INT32, METALD_SCALAR);
    *(int32_t *)metald_array_data(slot) = 8;
    CHECK_FAILS(metald_send_array(stream, slot, 0), METALD_TIMEOUT, "the reader 'r'");
    CHECK(first_of(metald_receive(reader, 0)) == 7);
    CHECK(metald_send_array(stream, slot, 0) == METALD_OK);
    metald_reader_free(reader);
    reader = metald_reader_open(stream, "r", 0);
    CHECK(first_of(metald_receive(reader, 0)) == 7);
    metald_reader_forget(reader);
    CHECK(first_of(metald_receive(metald_reader_open(stream, NULL, METALD_LATEST), 0)) == 8);
    CHECK(!metald_reader_open(metald_stream_open(client, "@", NULL), NULL, 0));
    CHECK(strstr(metald_error_message(), "a stream's name"));
}

static void run_growing_list(metald_client *client, bool in_groups)
{
    metald_library *library = metald_load_source(
        client,
        "kernel void grow(device int *x, device int *count, device int *done,"
        "                 uint i [[thread_position_in_grid]], uint n [[threads_per_grid]])"
        "{ x[i]++; if (i == 0) { *count = n + 1; *done = n == 3; } }",
        NULL);
    int32_t values[4] = {0};
    metald_job *list = metald_list(client);
    metald_bind_inout(list, "x", METALD_INT32, METALD_SHAPE(4), values);
    metald_bind_int(list, "count", 1);
    metald_bind_int(list, "done", 0);
    metald_job *step = metald_kernel(library, "grow");
    metald_bind_listed(step, "x", "x[1:]");
    metald_bind_listed(step, "count", "count");
    metald_bind_listed(step, "done", "done");
    if (in_groups) {
        metald_set_group_size(step, 1, 1, 1);
        metald_set_groups_listed(step, "count");
    } else {
        metald_set_threads_listed(step, "count");
    }
    metald_list_add(list, step);
    metald_list_until(list, "done");
    CHECK(metald_run(list) == METALD_OK && metald_job_result(list)->rounds == 3);
    CHECK(memcmp(values, (int32_t[]){0, 3, 2, 1}, sizeof values) == 0);
}

static void a_list_that_steers_itself(metald_client *client)
{
    run_growing_list(client, false);
    run_growing_list(client, true);
}

int main(int count, char **arguments)
{
    static const Case cases[] = {CASE(a_pipeline), CASE(readers_and_deadlines),
                                 CASE(a_list_that_steers_itself)};
    return run_case(cases, sizeof cases / sizeof *cases, count > 1 ? arguments[1] : NULL);
}
