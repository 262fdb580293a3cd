/* Keeps the frames that readers still need across an orderly stop. Each has a file like a named
 * array's, which the next daemon reads and removes. One file is written or read at a time. */
#pragma once

#include "daemon/streams/registry.h"

/* Adds a line if the disk is too full for them. It blocks for a moment. */
void frame_files_check_room(const Streams *all, Buffer *lines);

/* Once no job runs any more. */
void frame_files_save(Streams *all);

/* While the daemon starts, when the streams are back. It blocks for the files' heads, and their
 * data follows. */
void frame_files_restore(Streams *all);
