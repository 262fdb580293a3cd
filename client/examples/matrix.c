/* Passes 2-D arrays of floats and of integers, and gets 2-D arrays back. */
#include <metald.h>
#include <stdio.h>

enum {
    ROWS = 2,
    COLUMNS = 3
};

static bool halve(metald_library *library)
{
    const float input[ROWS][COLUMNS] = {{1, 2, 3}, {4, 5, 6}};
    float output[ROWS][COLUMNS];
    metald_job *job = metald_kernel(library, "halve");
    metald_bind_input(job, "input", METALD_FLOAT32, METALD_SHAPE(ROWS, COLUMNS), input);
    metald_bind_output(job, "output", METALD_FLOAT32, METALD_SHAPE(ROWS, COLUMNS), output);
    if (metald_run(job) != METALD_OK) {
        return false;
    }
    for (int row = 0; row < ROWS; row++) {
        printf("halved row %d: %g %g %g\n", row, output[row][0], output[row][1], output[row][2]);
    }
    return true;
}

/* Here the output is left out, so the daemon gives it the input's shape. */
static bool mirror(metald_library *library)
{
    const int input[ROWS][COLUMNS] = {{1, 2, 3}, {4, 5, 6}};
    metald_job *job = metald_kernel(library, "mirror");
    metald_bind_input(job, "input", METALD_INT32, METALD_SHAPE(ROWS, COLUMNS), input);
    const metald_output *output =
        metald_run(job) == METALD_OK ? metald_job_output(job, "output") : NULL;
    if (!output) {
        return false;
    }
    for (size_t row = 0; row < output->shape.extents[0]; row++) {
        const int *values = (const int *)output->data + row * output->shape.extents[1];
        printf("mirrored row %zu: %d %d %d\n", row, values[0], values[1], values[2]);
    }
    return true;
}

int main(void)
{
    metald_client *client = metald_connect(NULL);
    metald_library *library = metald_load_file(client, "matrix.metal", NULL);
    bool done = halve(library) && mirror(library);
    if (!done) {
        fprintf(stderr, "%s\n", metald_error_message());
    }
    metald_disconnect(client);
    return done ? 0 : 1;
}
