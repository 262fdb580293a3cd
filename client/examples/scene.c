/* Passes a struct that holds arrays of other structs, and a scalar. The command line's way is:
 *     metalctl run -f scene.metal advance scene=scene.json steps=4 --threads 4 */
#include <metald.h>
#include <stdio.h>

#include "scene.h"

int main(void)
{
    Scene scene = {
        .bodies = {{{0, 0}, {1, 0}, 1}, {{10, 5}, {0, 2}, 2}, {{-4, 8}, {0, 0}, 4}},
        .forces = {{{0, -1}, 8}, {{1, 0}, 2}},
        .body_count = 3,
        .time_step = 0.5F,
    };
    metald_client *client = metald_connect(NULL);
    metald_job *job = metald_kernel(metald_load_file(client, "scene.metal", NULL), "advance");
    /* The daemon checks this size against the kernel's own idea of a Scene. */
    metald_bind_inout(job, "scene", METALD_RAW, METALD_SHAPE(sizeof scene), &scene);
    metald_bind_int(job, "steps", 4);
    metald_set_threads(job, MAX_BODIES, 1, 1);
    metald_status status = metald_run(job);
    metald_disconnect(client);

    if (status != METALD_OK) {
        fprintf(stderr, "%s\n", metald_error_message());
        return 1;
    }
    for (int index = 0; index < scene.body_count; index++) {
        printf("body %d: %g %g\n", index, scene.bodies[index].position[0],
               scene.bodies[index].position[1]);
    }
    return 0;
}
