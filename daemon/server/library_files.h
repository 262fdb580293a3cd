/*
 * Named libraries: NAME.metal among those that clients have registered, or in the kernel folder.
 * Where both have one, the later counts. A request sees the files as they are when it arrives.
 */
#pragma once

#include "daemon/server/call.h"

bool library_files_check_name(Text name, Error *error);

/* If the call names libraries whose files have changed, reads those on another thread, calls `next`
 * and says so. Later requests of its client wait. */
bool library_files_refresh(Call *call, void (*next)(Call *call));

/* After that. The server keeps the reference. */
Source *library_files_find(const Server *server, Text name, Error *error);

void library_files_free(Server *server);

/* These block, and are for other threads. */
bool library_files_register(const Server *server, Text name, Text source, Error *error);
bool library_files_unregister(const Server *server, Text name, Error *error);
void library_files_list(const Server *server, Buffer *out);
