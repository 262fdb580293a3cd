/*
 * A small file that is changed in memory, and so is right after a crash of the process.
 *
 * On a copy-on-write file system such as Btrfs, changing a page takes room, and on a full disk
 * the store raises SIGBUS. The mapping is then detached from its file: it keeps its address and its
 * contents, the store succeeds, and the file is out of date until mapped_file_write_back.
 *
 * Only the loop's thread may change a mapping or write it back. Any thread may open or close one.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <uv.h>

#define LARGEST_MAPPED_FILE 16384

/* Installs the handler of SIGBUS, once, and names the handle that it wakes; or none, for NULL. */
void mapped_files_watch(uv_async_t *on_detached);

/* The descriptor may be closed afterwards. NULL with errno set if it fails. */
void *mapped_file_open(int descriptor, size_t size);
void mapped_file_close(void *start);

/* Stores a detached mapping in its file, without waiting for the disk, and attaches it again. It
 * leaves errno set if it fails, and does nothing to a mapping that is attached. */
bool mapped_file_write_back(void *start, const char *path);
