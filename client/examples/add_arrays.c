/* Adds two shared arrays, at lengths that no group size divides. Nothing is copied through the
 * socket: the program and the daemon see the same memory. */
#include <metald.h>
#include <stdio.h>

static bool add(metald_client *client, metald_job *job, size_t length)
{
    const char *names[3] = {"a", "b", "result"};
    metald_array *arrays[3];
    float *data[3];
    for (int which = 0; which < 3; which++) {
        arrays[which] = metald_array_shared(client, METALD_FLOAT32, METALD_SHAPE(length));
        data[which] = metald_array_data(arrays[which]);
        if (metald_bind_array(job, names[which], arrays[which]) != METALD_OK) {
            return false;
        }
    }
    for (size_t index = 0; index < length; index++) {
        data[0][index] = (float)index;
        data[1][index] = (float)(index % 7) + 0.5F;
    }
    if (metald_run(job) != METALD_OK) {
        return false;
    }

    double total = 0;
    for (size_t index = 0; index < length; index++) {
        total += data[2][index];
    }
    printf("length %zu: last %.1f, total %.1f\n", length, data[2][length - 1], total);
    for (int which = 0; which < 3; which++) {
        metald_array_free(arrays[which]);
    }
    return true;
}

int main(void)
{
    metald_client *client = metald_connect(NULL);
    metald_job *job =
        metald_kernel(metald_load_file(client, "add_arrays.metal", NULL), "add_arrays");
    bool done = add(client, job, 1) && add(client, job, 257) && add(client, job, 1000003);
    if (!done) {
        fprintf(stderr, "%s\n", metald_error_message());
    }
    metald_disconnect(client);
    return done ? 0 : 1;
}
