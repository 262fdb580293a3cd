/* The history's SQLite file. These block, and one thread at a time uses a Database. */
#pragma once

#include "daemon/history/row.h"

typedef struct Database Database;

/* A corrupt file is set aside, never deleted, and a new one is begun. A file of a later schema
 * is refused and left as it is. */
Database *database_open(const char *path, uint64_t most_rows, Error *error);
void database_close(Database *database);

uint64_t database_last_job(const Database *database);

/* In one transaction, which also drops the oldest rows beyond the limit. */
bool database_add(Database *database, const List *rows, Error *error);

/* Appends copies of the newest rows, or of that of `job` unless it is 0. */
bool database_read(Database *database, uint64_t job, uint64_t limit, List *rows, Error *error);
