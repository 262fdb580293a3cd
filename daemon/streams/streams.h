/* Streams and stages as a whole: what the server does with them when it starts and stops, and how
 * they are listed. */
#pragma once

#include "daemon/calls/call.h"

/* Sets the front's `streams`. It blocks while it reads what an earlier daemon has left. */
void streams_open(Front *front);

/* Once no job runs any more. */
void streams_save(Streams *all);
bool streams_are_writing(const Streams *all);

/* Whether there are frames, or ledgers that a full disk has kept from their files. */
bool streams_are_in_memory(const Streams *all);

/* Adds a line for each thing that a stop would lose for lack of room. It blocks for a moment. */
void streams_list_failures(Streams *all, Buffer *lines);

/* Why a file was not read or written; or "". */
const char *streams_problem(const Streams *all);

/* The loop must run once more between the two. */
void streams_close(Streams *all);
void streams_free(Streams *all);

/* Adds the lists "streams" and "stages", each in the order of the names. */
void streams_describe(const Streams *all, Container *map);

bool method_streams(Call *call);
