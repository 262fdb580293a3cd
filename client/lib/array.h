/* A shared or resident array, as its client knows it. */
#pragma once

#include "client/lib/client.h"
#include "proto/shared_memory.h"

struct metald_array {
    Owned owned;
    metald_client *client;
    uint64_t id; /* for a named array, that of its latest mapping */
    char *name;  /* or NULL */
    Dtype dtype;
    Shape shape;
    size_t size;
    bool is_shared;
    bool accepts_damage;
    ListNode carrier_node; /* see carriers.h */
    Mapping mapping;       /* empty for a resident array that is not mapped */
};

/* An empty one, or NULL, which is reported. */
metald_array *array_create_handle(metald_client *client);

/* Adds its "id" or its "name". */
void array_encode_identity(const metald_array *array, Container *map);

/* Writes the value whose data is what this shared array holds, and returns its map. */
Container array_encode_as_data(const metald_array *carrier, Dtype dtype, const Shape *shape,
                               Buffer *out);

/* Takes the type and shape that a result gives, if it does. */
void array_learn(metald_array *array, const Object *result);
