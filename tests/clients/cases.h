/* What the programs that test libmetald share. Each case is run by its name, from test_library.py.
 */
#pragma once

#include <metald.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition, __LINE__)
#define CHECK_FAILS(call, status, part)                                                            \
    CHECK((call) == (status) && strstr(metald_error_message(), part))

static inline void check(bool holds, const char *condition, int line)
{
    if (!holds) {
        fprintf(stderr, "line %d: %s (%s)\n", line, condition, metald_error_message());
        exit(1);
    }
}

typedef struct Case {
    const char *name;
    void (*run)(metald_client *client);
} Case;

#define CASE(name) {#name, name}

/* The body of main. */
static inline int run_case(const Case *cases, size_t count, const char *name)
{
    for (size_t index = 0; name && index < count; index++) {
        if (strcmp(name, cases[index].name) == 0) {
            metald_client *client = metald_connect(NULL);
            CHECK(client != NULL);
            cases[index].run(client);
            metald_disconnect(client);
            return 0;
        }
    }
    return 2;
}
