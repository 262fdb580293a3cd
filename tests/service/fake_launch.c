/* launch_activate_socket, as launch(3) describes it, for LD_PRELOAD. The stand-in for launchd says
 * in the environment which process is its job, and which socket that has. */
#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int launch_activate_socket(const char *name, int **sockets, size_t *count);

static int number_in(const char *variable)
{
    const char *value = getenv(variable);
    return value ? (int)strtol(value, NULL, 10) : 0;
}

int launch_activate_socket(const char *name, int **sockets, size_t *count)
{
    static bool was_called;
    const char *known_name = getenv("FAKE_LAUNCHD_NAME");
    if (number_in("FAKE_LAUNCHD_ERROR")) {
        return number_in("FAKE_LAUNCHD_ERROR");
    }
    if (number_in("FAKE_LAUNCHD_JOB") != getpid()) {
        return ESRCH;
    }
    if (!known_name || strcmp(name, known_name) != 0) {
        return ENOENT;
    }
    if (was_called) {
        return EALREADY;
    }
    was_called = true;
    *sockets = malloc(sizeof **sockets);
    if (!*sockets) {
        return ENOMEM;
    }
    **sockets = number_in("FAKE_LAUNCHD_SOCKET");
    *count = 1;
    return 0;
}
