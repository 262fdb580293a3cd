/* Source that the daemon holds for this client. The program and each job made from it count. */
#pragma once

#include "client/lib/client.h"

struct metald_library {
    Owned owned;
    metald_client *client;
    size_t references;
    Buffer id;
    bool is_named;  /* so it outlasts this handle */
    Buffer defines; /* a MessagePack list, or empty */
    bool fast_math;
};

/* Adds the fields that say what to compile. */
void library_encode(const metald_library *library, Container *fields);
