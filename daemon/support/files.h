/* Folders and whole files. These block, so the front calls them only while it starts or stops,
 * or off its loop. */
#pragma once

#include "proto/base/error.h"
#include "proto/base/text.h"

/* Makes the folder and its parents, and sees that nobody else can get into it. */
bool files_make_private_folder(const char *path, Error *error);

/* TMPDIR, if it can be written. */
const char *files_temporary_folder(void);

/* Readers see the old contents or the new, never a part. `durable` waits for the disk. */
bool files_write(const char *path, Text contents, bool durable, Error *error);
bool files_write_parts(const char *path, const Text *parts, size_t count, bool durable,
                       Error *error);

/* These leave errno set if they fail. */
bool files_write_all(int descriptor, Text rest);
bool files_sync(int descriptor);
bool files_have_room(int descriptor, uint64_t size); /* for that much more, on its disk */
bool files_would_fit(const char *folder, uint64_t size);

/* Whether changing a mapped file in this folder takes room, and so raises SIGBUS on a full disk. */
bool files_are_copied_on_write(const char *folder);

/* Makes the file's name, or its lack of one, durable. */
void files_sync_folder_of(const char *path);

/* Durably, over what a file holds, which most full disks still allow. A crash may leave a part. */
bool files_overwrite(const char *path, Text contents);

/* What tells one version of a file from the next. All zero for one that is not there. */
typedef struct FileStamp {
    uint64_t node;
    uint64_t size;
    uint64_t modified_ns; /* since 1970 */
    uint64_t changed_ns;  /* also by being moved */
    uint64_t mode;
} FileStamp;

FileStamp files_stamp(const char *path);
