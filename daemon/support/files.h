/* Folders and whole files. These block, so the front calls them only while it starts or stops,
 * or off its loop. */
#pragma once

#include "proto/error.h"
#include "proto/text.h"

/* Makes the folder and its parents, and sees that nobody else can get into it. */
bool files_make_private_folder(const char *path, Error *error);

/* Readers see the old contents or the new, never a part. `durable` waits for the disk. */
bool files_write(const char *path, Text contents, bool durable, Error *error);
