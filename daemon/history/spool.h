/*
 * The folder of submitted jobs: NUMBER.job until one has ended, then NUMBER.result until that has
 * expired. These block, and any thread may call them.
 *
 * A file is the line "metald spool 1", a line with a checksum and the size of its head, the head,
 * and a body.
 */
#pragma once

#include "proto/error.h"
#include "proto/text.h"

typedef enum SpoolKind {
    SPOOL_JOB,
    SPOOL_RESULT
} SpoolKind;

typedef struct SpoolFile {
    Buffer contents; /* the holder frees it, whatever happened */
    Text head;
    Text body;
} SpoolFile;

typedef enum SpoolReading {
    SPOOL_SOUND,
    SPOOL_MISSING,
    SPOOL_DAMAGED,
    SPOOL_UNREADABLE /* for now, or by this release */
} SpoolReading;

/* Durably. A result takes the place of its job. */
bool spool_write(const char *folder, uint64_t number, SpoolKind kind, Text head, Text body,
                 Error *error);

/* The error is set unless the file is sound or missing. */
SpoolReading spool_read(const char *folder, uint64_t number, SpoolKind kind, SpoolFile *file,
                        Error *error);

void spool_remove_job(const char *folder, uint64_t number);

/* Renames a damaged job's file, so that it is neither run nor lost. */
void spool_set_aside(const char *folder, uint64_t number);

/* For the start: clears up after a crash, and lists the jobs that have no result, oldest first.
 * The caller frees the list. `highest` is that of any file. */
uint64_t *spool_list_jobs(const char *folder, size_t *count, uint64_t *highest);

/* Removes the results that are older. Returns the seconds until the next will be, or 0 for none. */
double spool_expire(const char *folder, double seconds);
