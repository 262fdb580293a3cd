/* All the streams and stages, by name, and what they share. */
#pragma once

#include "daemon/calls/call.h"
#include "daemon/streams/stream.h"

typedef struct Streams {
    Front *front;
    Owner *owner; /* of the frames' memory */
    Table by_name;
    Table stages;        /* by name; see stage.h */
    Table subscriptions; /* by id; see receiving.c */
    Table borrowers;     /* by their owners' ids; see slots.c */
    uv_timer_t lease_timer;
    uv_async_t on_disk_full; /* see mapped_file.h */
    uv_timer_t write_back_timer;
    Error write_back_problem; /* why a ledger is only in memory */
    bool is_changing;         /* see registry_change */
    List changes;
    List frame_files; /* see frame_files.c */
    Error problem;    /* why a file was not read or written */
} Streams;

/* `what` is "a stream", "a stage" or "a reader". */
bool registry_check_name(Text name, const char *what, Error *error);

Stream *registry_find(const Streams *all, Text name, Error *error);

/* The stream of the call's field `name`. */
static inline Stream *stream_of_call(Call *call)
{
    return registry_find(call->front->streams, object_text(call_field(call, "name")), &call->error);
}

/* The file of a stream or a stage. Any thread may call it. */
Path registry_path(const Streams *all, Text name, const char *suffix);

/* Calls `visit` with the path of each file that has the suffix. It blocks. */
void registry_each_file(Streams *all, const char *suffix, void (*visit)(Streams *, const char *));

/* Logs the error, keeps it for `status`, and clears it. */
void registry_note_problem(Streams *all, Error *error);

/* For a method that changes the files of streams and stages, which one at a time does. No later
 * request of its client is read meanwhile. `begin` is called in its turn, with an error in the
 * call if it is too late, and must lead to registry_end_change, which answers the call. */
bool registry_change(Call *call, void (*begin)(Call *call));
void registry_end_change(void *call);

/* After a reader has left, or a lease has changed. */
void registry_watch_leases(Streams *all);
