#include "tests/bench/bench.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char home[] = "/tmp/metald-bench-XXXXXX";

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    return remove(path);
}

static void clean_up(void)
{
    stop_daemon();
    nftw(home, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void bench_device(const Object *device)
{
    char name[32];
    snprintf(name, sizeof name, "%.*s", TEXT_ARGS(object_text(object_get(device, "name"))));
    if (!object_is_true(object_get(device, "available"))) {
        printf("\n%s: skipped: %.*s\n", name,
               TEXT_ARGS(object_text(object_get(device, "problem"))));
        return;
    }
    printf("\n%s: %.*s, %d compute units\n", name,
           TEXT_ARGS(object_text(object_get(device, "description"))),
           (int)object_uint(object_get(device, "compute_units")));
    bench_cache(name);
    if (strcmp(name, "cpu") == 0) {
        bench_cpu();
    } else if (strcmp(name, "cuda:0") == 0) {
        bench_cuda();
        bench_cuda_memory();
        bench_cuda_recovery();
    }
    if (strcmp(name, "cpu") != 0) {
        bench_priority(name);
    }
    bench_fairness(name);
    bench_idle(name);
}

int main(int count, char **arguments)
{
    if (count == 2 && strcmp(arguments[1], "--context") == 0) {
        return hold_cuda_context();
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    require(mkdtemp(home) != NULL, "making a folder");
    setenv("METALD_HOME", home, 1);
    unsetenv("METALD_SOCKET");
    unsetenv("METALD_BIN");
    atexit(clean_up);
    printf("Medians of %d rounds, with the two sides taking turns.\n", ROUNDS);
    metald_client *client = connect_to(NULL);
    Message status = request_status(client);
    metald_disconnect(client);
    const Object *devices = object_get(&status.root, "devices");
    for (size_t index = 0; index < object_count(devices); index++) {
        bench_device(object_at(devices, index));
    }
    message_free(&status);
    return 0;
}
