/* Passes a float array, has the kernel write into it, and reads it back.
 * Like the other examples, it looks for its .metal file in the current folder. */
#include <metald.h>
#include <stdio.h>

int main(void)
{
    float values[4] = {1.5F, 2, 3, 4};
    metald_client *client = metald_connect(NULL);
    metald_job *job = metald_kernel(metald_load_file(client, "square.metal", NULL), "square");
    metald_bind_inout(job, "values", METALD_FLOAT32, METALD_SHAPE(4), values);
    metald_status status = metald_run(job);
    metald_disconnect(client);

    if (status != METALD_OK) {
        fprintf(stderr, "%s\n", metald_error_message());
        return 1;
    }
    printf("squares: %g %g %g %g\n", values[0], values[1], values[2], values[3]);
    return 0;
}
