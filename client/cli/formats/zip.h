/*
 * As much of the zip format as .npz needs: members that are stored or deflated, and zip64.
 *
 * zlib does the decoding. The container is ours, since Debian's minizip cannot read zip64, and
 * libzip loads OpenSSL, which takes longer than a whole run of metalctl.
 */
#pragma once

#include "client/cli/formats/source.h"

#include <stdio.h>
#include <zlib.h>

#define ZIP_LOCAL_HEADER "PK\3\4"
#define ZIP_DIRECTORY_ENTRY "PK\1\2"
#define ZIP_END "PK\5\6"
#define ZIP_END_64 "PK\6\6"
#define ZIP_END_LOCATOR "PK\6\7"
#define ZIP_EXTRA_64 1 /* the tag of the field that has the sizes and the offset in 64 bits */

typedef struct ZipEntry {
    Text name; /* points into the directory */
    uint64_t flags;
    uint64_t method;
    uint64_t checksum;
    uint64_t packed_size;
    uint64_t size;
    uint64_t offset;
} ZipEntry;

/* Errors go to the archive's source. */
bool zip_read_directory(Source *archive, Buffer *directory);

/* Takes one off the front of a directory. False at the end, or with the error set. */
bool zip_next_entry(Source *archive, Text *directory, ZipEntry *entry);

/* It must stay where it is until it is closed. */
typedef struct ZipMember {
    Source source; /* its contents. Reading past their end checks the checksum */
    Source *archive;
    ZipEntry entry;
    uint64_t next; /* in the archive */
    uint64_t end;
    uLong checksum;
    z_stream inflater;
    Bytef packed[64 * KIB];
} ZipMember;

/* The caller closes it either way. */
bool zip_open_member(ZipMember *member, Source *archive, const ZipEntry *entry);
void zip_close_member(ZipMember *member);

/* Zero all but `stream`, which may be a pipe. Members are stored. A failure of the stream is left
 * for the caller to find. */
typedef struct ZipWriter {
    FILE *stream;
    uint64_t position;
    uint64_t count;
    ZipEntry entry; /* the one being written; its name is the caller's */
    Buffer directory;
} ZipWriter;

void zip_begin_member(ZipWriter *writer, Text name);
bool zip_write(ZipWriter *writer, Text bytes);
void zip_end_member(ZipWriter *writer);

/* Writes the directory, and frees it. False if memory ran out. */
bool zip_finish(ZipWriter *writer);
