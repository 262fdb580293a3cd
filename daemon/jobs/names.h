/*
 * The resident arrays that every client can use by name. On the loop's thread.
 *
 * A request means the array that has the name when it arrives. Jobs keep the array that they were
 * given, so giving the name to another, or removing it, takes effect in order without waiting.
 */
#pragma once

#include "daemon/jobs/array.h"

typedef struct NamedArray {
    char *name;
    Array *array;
} NamedArray;

bool names_check(Text name, Error *error);

Array *names_find(const Engine *engine, Text name, Error *error);
bool names_remove(Engine *engine, Text name, Error *error);

/* Gives the name to an array that a job is still to write. When that job has ended, call
 * names_settle: if the array was forsaken, the one that had the name gets it back. */
void names_give(Engine *engine, Text name, Array *promised);
void names_settle(Engine *engine, Text name, Array *promised);

/* In the order of their names. The caller frees the list, which lasts until a name changes. */
NamedArray *names_list(const Engine *engine, size_t *count);

void names_free(Engine *engine);
