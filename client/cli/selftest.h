/* `metalctl selftest`: known kernels on a real device, checked against arithmetic done here. */
#pragma once

#include "client/include/metald.h"

typedef struct SelfTest {
    const char *name;
    /* False leaves the cause in metald_error_message, or in `*complaint` if the job did run. */
    bool (*run)(metald_client *client, metald_library *library, const char **complaint);
} SelfTest;

extern const char selftest_source[];

/* Ends with a zeroed entry. */
extern const SelfTest selftests[];
