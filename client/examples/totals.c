/* Sums 10 million integers that stay on the device, with the built-in and with a kernel of its
 * own, and then sums the rows of a small matrix. */
#include <inttypes.h>
#include <metald.h>
#include <stdio.h>

enum {
    COUNT = 10000000,
    SHARE = 10000,
    THREADS = COUNT / SHARE
};

static bool fill(metald_array *values)
{
    int32_t *data = metald_array_map(values, true);
    for (int32_t index = 0; data && index < COUNT; index++) {
        data[index] = index - 1000;
    }
    return data && metald_array_unmap(values) == METALD_OK;
}

/* Both jobs are submitted before either is waited for. */
static bool sum_both_ways(metald_client *client, metald_array *values)
{
    int64_t total;
    metald_job *builtin = metald_builtin(client, "sum");
    metald_bind_array(builtin, "a", values);
    metald_bind_output(builtin, "out", METALD_INT64, METALD_SCALAR, &total);

    int64_t parts[THREADS];
    metald_job *own =
        metald_kernel(metald_load_file(client, "totals.metal", NULL), "partial_totals");
    metald_bind_array(own, "values", values);
    metald_bind_output(own, "totals", METALD_INT64, METALD_SHAPE(THREADS), parts);
    metald_bind_int(own, "share", SHARE);
    metald_set_threads(own, THREADS, 1, 1);

    if (metald_submit(builtin) != METALD_OK || metald_submit(own) != METALD_OK ||
        metald_wait(builtin) != METALD_OK || metald_wait(own) != METALD_OK) {
        return false;
    }
    int64_t total_of_parts = 0;
    for (int index = 0; index < THREADS; index++) {
        total_of_parts += parts[index];
    }
    printf("built-in: %" PRId64 "\nown kernel: %" PRId64 "\n", total, total_of_parts);
    return true;
}

static bool sum_rows(metald_client *client)
{
    const int32_t matrix[3][3] = {{1, 2, 3}, {4, 5, 6}, {7, 8, 9}};
    int64_t rows[3];
    metald_job *job = metald_builtin(client, "sum");
    metald_bind_input(job, "a", METALD_INT32, METALD_SHAPE(3, 3), matrix);
    metald_bind_int(job, "axis", 1);
    metald_bind_output(job, "out", METALD_INT64, METALD_SHAPE(3), rows);
    if (metald_run(job) != METALD_OK) {
        return false;
    }
    printf("rows: %" PRId64 " %" PRId64 " %" PRId64 "\n", rows[0], rows[1], rows[2]);
    return true;
}

int main(void)
{
    metald_client *client = metald_connect(NULL);
    metald_array *values = metald_array_resident(client, METALD_INT32, METALD_SHAPE(COUNT));
    bool done = fill(values) && sum_both_ways(client, values) && sum_rows(client);
    if (!done) {
        fprintf(stderr, "%s\n", metald_error_message());
    }
    metald_disconnect(client);
    return done ? 0 : 1;
}
