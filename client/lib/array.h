/* A shared or resident array, as its client knows it. */
#pragma once

#include "client/lib/client.h"
#include "proto/shared_memory.h"

struct metald_array {
    Owned owned;
    metald_client *client;
    uint64_t id;
    size_t size;
    bool is_shared;
    Mapping mapping; /* empty for a resident array that is not mapped */
};
