#include "daemon/history/database.h"

#include "daemon/support/files.h"
#include "daemon/support/memory.h"

#include <inttypes.h>
#include <sqlite3.h>
#include <stdio.h>

#define BUSY_MILLISECONDS 1000

#define COLUMN_COUNT ((int)ROW_NUMBER_COUNT + (int)ROW_TEXT_COUNT)
/* Starting a statement costs as much as a row does. Older versions of SQLite take 999 values. */
#define ROWS_IN_A_STATEMENT 32

/* The schema's version is the number of these that have run. Add to the end; change none. */
static const char *const migrations[] = {
    "CREATE TABLE jobs ("
    "job INTEGER PRIMARY KEY, time_us INTEGER, pid INTEGER, "
    "threads_x INTEGER, threads_y INTEGER, threads_z INTEGER, "
    "group_x INTEGER, group_y INTEGER, group_z INTEGER, compiled INTEGER, "
    "queue_ns INTEGER, compile_ns INTEGER, transfer_ns INTEGER, run_ns INTEGER, "
    "client TEXT, kernel TEXT, source_hash TEXT, device TEXT, arguments TEXT, "
    "state TEXT, error_code TEXT, error TEXT)",
};

struct Database {
    sqlite3 *connection;
    sqlite3_stmt *remove;
    sqlite3_stmt *insert;
    sqlite3_stmt *insert_many;
    sqlite3_stmt *trim;
    sqlite3_stmt *select;
    sqlite3_stmt *find_newest;
    uint64_t most_rows;
    uint64_t row_count;
    bool is_of_later_schema;
    uint64_t last_job;
    int status; /* of the latest failure */
};

static bool check(Database *database, int status, Error *error)
{
    if (status == SQLITE_OK || status == SQLITE_DONE || status == SQLITE_ROW) {
        return true;
    }
    database->status = status;
    return FAIL(error, ERROR_SYSTEM, "%s",
                database->connection ? sqlite3_errmsg(database->connection)
                                     : sqlite3_errstr(status));
}

static bool execute(Database *database, const char *sql, Error *error)
{
    return check(database, sqlite3_exec(database->connection, sql, NULL, NULL, NULL), error);
}

static bool prepare(Database *database, const char *sql, sqlite3_stmt **statement, Error *error)
{
    return check(database, sqlite3_prepare_v2(database->connection, sql, -1, statement, NULL),
                 error);
}

static bool read_number(Database *database, const char *sql, uint64_t *number, Error *error)
{
    sqlite3_stmt *statement = NULL;
    bool was_read = prepare(database, sql, &statement, error) &&
                    check(database, sqlite3_step(statement), error);
    *number = was_read ? (uint64_t)sqlite3_column_int64(statement, 0) : 0;
    sqlite3_finalize(statement);
    return was_read;
}

static bool migrate(Database *database, Error *error)
{
    uint64_t version;
    if (!read_number(database, "PRAGMA user_version", &version, error)) {
        return false;
    }
    database->is_of_later_schema = version > COUNT_OF(migrations);
    if (database->is_of_later_schema) {
        return FAIL(error, ERROR_SYSTEM,
                    "a later metald wrote it (schema %" PRIu64 ", and this one knows %zu)", version,
                    COUNT_OF(migrations));
    }
    bool sound = execute(database,
                         "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA "
                         "journal_size_limit = 4194304",
                         error);
    for (; sound && version < COUNT_OF(migrations); version++) {
        Buffer sql = {0};
        buffer_printf(&sql, "BEGIN; %s; PRAGMA user_version = %" PRIu64 "; COMMIT",
                      migrations[version], version + 1);
        sound = execute(database, buffer_text(&sql), error);
        buffer_free(&sql);
    }
    return sound;
}

/* Extends the statement for one row. */
static bool prepare_many(Database *database, Buffer *insert, const char *marks, Error *error)
{
    for (int row = 1; row < ROWS_IN_A_STATEMENT; row++) {
        buffer_printf(insert, ", (%s)", marks);
    }
    return prepare(database, buffer_text(insert), &database->insert_many, error);
}

static bool prepare_statements(Database *database, Error *error)
{
    Buffer names = {0};
    Buffer marks = {0};
    for (size_t column = 0; column < COLUMN_COUNT; column++) {
        const char *separator = column > 0 ? ", " : "";
        buffer_printf(&names, "%s%s", separator,
                      column < ROW_NUMBER_COUNT ? row_number_names[column]
                                                : row_text_names[column - ROW_NUMBER_COUNT]);
        buffer_printf(&marks, "%s?", separator);
    }
    Buffer insert = {0};
    Buffer select = {0};
    buffer_printf(&insert, "INSERT OR IGNORE INTO jobs (%s) VALUES (%s)", buffer_text(&names),
                  buffer_text(&marks));
    buffer_printf(&select,
                  "SELECT %s FROM jobs WHERE job BETWEEN ?1 AND ?2 "
                  "AND time_us >= ?3 AND time_us < ?4 "
                  "AND (?5 IS NULL OR ifnull(kernel, '') = ?5) "
                  "AND (?6 IS NULL OR ifnull(client, '') = ?6) "
                  "AND (?7 IS NULL OR state = ?7) ORDER BY job DESC LIMIT ?8",
                  buffer_text(&names));
    bool prepared =
        prepare(database, "DELETE FROM jobs WHERE job = ?", &database->remove, error) &&
        prepare(database, buffer_text(&insert), &database->insert, error) &&
        prepare_many(database, &insert, buffer_text(&marks), error) &&
        prepare(database, buffer_text(&select), &database->select, error) &&
        prepare(database, "SELECT job FROM jobs WHERE job <= ? ORDER BY job DESC LIMIT 1",
                &database->find_newest, error) &&
        prepare(database,
                "DELETE FROM jobs WHERE job < (SELECT job FROM jobs ORDER BY job LIMIT 1 OFFSET ?)",
                &database->trim, error);
    buffer_free(&names);
    buffer_free(&marks);
    buffer_free(&insert);
    buffer_free(&select);
    return prepared;
}

/* Only where there are such rows, since a file that another program has locked can still be read.
 */
static bool mark_interrupted(Database *database, Error *error)
{
    uint64_t count;
    return read_number(database, "SELECT count(*) FROM jobs WHERE state IN ('queued', 'running')",
                       &count, error) &&
           (count == 0 ||
            execute(database,
                    "UPDATE jobs SET state = 'interrupted', error_code = 'interrupted', "
                    "error = 'the daemon died before the job ended' "
                    "WHERE state IN ('queued', 'running')",
                    error));
}

static bool connect_to(Database *database, const char *path, bool is_exclusive, Error *error)
{
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    return check(database, sqlite3_open_v2(path, &database->connection, flags, NULL), error) &&
           check(database, sqlite3_busy_timeout(database->connection, BUSY_MILLISECONDS), error) &&
           (!is_exclusive || execute(database, "PRAGMA locking_mode = EXCLUSIVE", error)) &&
           migrate(database, error) && prepare_statements(database, error) &&
           mark_interrupted(database, error) &&
           read_number(database, "SELECT count(*) FROM jobs", &database->row_count, error) &&
           read_number(database, "SELECT max(job) FROM jobs", &database->last_job, error);
}

bool database_set_aside(const char *path, Path *target)
{
    static const char *const suffixes[] = {"-wal", "-shm", ""};
    uint64_t stamp = clock_ns(CLOCK_REALTIME) / MILLISECOND_NS;
    bool moved = false;
    for (size_t index = 0; index < COUNT_OF(suffixes); index++) {
        Path source;
        moved = path_format(&source, "%s%s", path, suffixes[index]) &&
                path_format(target, "%s.corrupt-%" PRIu64 "%s", path, stamp, suffixes[index]) &&
                rename(source.text, target->text) == 0;
    }
    return moved;
}

bool database_is_corrupt(const Database *database)
{
    return database->status == SQLITE_CORRUPT || database->status == SQLITE_NOTADB;
}

Database *database_open(const char *path, uint64_t most_rows, Trouble *trouble, Error *error)
{
    Database *database = NEW(Database);
    database->most_rows = most_rows;
    /* To share the file, SQLite maps an index, which a full disk must not be able to refuse. */
    Path folder;
    path_format(&folder, "%s", path);
    path_to_folder(&folder);
    if (connect_to(database, path, files_are_copied_on_write(folder.text), error)) {
        return database;
    }
    *trouble = database->is_of_later_schema    ? TROUBLE_LATER_SCHEMA
               : database_is_corrupt(database) ? TROUBLE_CORRUPT
                                               : TROUBLE_PASSING;
    database_close(database);
    return NULL;
}

Database *database_open_exclusively(const char *path, Error *error)
{
    Database *database = NEW(Database);
    if (connect_to(database, path, true, error)) {
        return database;
    }
    database_close(database);
    return NULL;
}

void database_close(Database *database)
{
    if (database) {
        sqlite3_finalize(database->remove);
        sqlite3_finalize(database->insert);
        sqlite3_finalize(database->insert_many);
        sqlite3_finalize(database->trim);
        sqlite3_finalize(database->select);
        sqlite3_finalize(database->find_newest);
        sqlite3_close(database->connection);
    }
    free(database);
}

uint64_t database_last_job(const Database *database)
{
    return database->last_job;
}

static bool run_to_end(Database *database, sqlite3_stmt *statement, Error *error)
{
    bool done = check(database, sqlite3_step(statement), error);
    sqlite3_reset(statement);
    return done;
}

static void bind_row(sqlite3_stmt *statement, int place, const Row *row)
{
    int mark = 1 + place * COLUMN_COUNT;
    for (int column = 0; column < ROW_NUMBER_COUNT; column++) {
        sqlite3_bind_int64(statement, mark++, (sqlite3_int64)row->numbers[column]);
    }
    for (int column = 0; column < ROW_TEXT_COUNT; column++) {
        Text text = row->texts[column];
        sqlite3_bind_text(statement, mark++, text.size > 0 ? text.data : NULL, (int)text.size,
                          SQLITE_STATIC);
    }
}

static bool replace_row(Database *database, const Row *row, Error *error)
{
    sqlite3_bind_int64(database->remove, 1, (sqlite3_int64)row->numbers[ROW_JOB]);
    bind_row(database->insert, 0, row);
    return run_to_end(database, database->remove, error) &&
           run_to_end(database, database->insert, error);
}

/* One row or ROWS_IN_A_STATEMENT, from `*next` on, which moves past them. */
static bool insert_rows(Database *database, const ListNode **next, size_t group, uint64_t *count,
                        Error *error)
{
    sqlite3_stmt *insert = group == 1 ? database->insert : database->insert_many;
    const ListNode *first = *next;
    for (size_t place = 0; *next && place < group; place++, *next = (*next)->next) {
        bind_row(insert, (int)place, LIST_ITEM(*next, Row, node));
    }
    bool sound = run_to_end(database, insert, error);
    size_t added = (size_t)sqlite3_changes(database->connection);
    *count += added;
    for (; sound && added < group && first != *next; first = first->next) {
        sound = replace_row(database, LIST_ITEM(first, Row, node), error);
    }
    return sound;
}

bool database_add(Database *database, const List *rows, Error *error)
{
    uint64_t count = database->row_count;
    bool sound = execute(database, "BEGIN IMMEDIATE", error);
    const ListNode *next = rows->first;
    for (size_t left = rows->count; sound && left > 0;) {
        size_t group = left >= ROWS_IN_A_STATEMENT ? ROWS_IN_A_STATEMENT : 1;
        sound = insert_rows(database, &next, group, &count, error);
        left -= group;
    }
    if (sound && count > database->most_rows) {
        sqlite3_bind_int64(database->trim, 1, (sqlite3_int64)(count - database->most_rows));
        sound = run_to_end(database, database->trim, error);
    }
    sound = sound && execute(database, "COMMIT", error);
    if (sound) {
        database->row_count = smaller(count, database->most_rows);
    } else {
        sqlite3_exec(database->connection, "ROLLBACK", NULL, NULL, NULL);
    }
    return sound;
}

static Row *copy_selected_row(sqlite3_stmt *select)
{
    Row row = {0};
    for (int column = 0; column < ROW_NUMBER_COUNT; column++) {
        row.numbers[column] = (uint64_t)sqlite3_column_int64(select, column);
    }
    for (int column = 0; column < ROW_TEXT_COUNT; column++) {
        Text *text = &row.texts[column];
        text->data = (const char *)sqlite3_column_text(select, ROW_NUMBER_COUNT + column);
        text->size = (size_t)sqlite3_column_bytes(select, ROW_NUMBER_COUNT + column);
    }
    return row_copy(&row);
}

static void bind_number(sqlite3_stmt *statement, int mark, uint64_t number)
{
    sqlite3_bind_int64(statement, mark, (sqlite3_int64)smaller(number, INT64_MAX));
}

/* No row has a longer text, so what is cut here matches none either way. */
static void bind_wanted_text(sqlite3_stmt *statement, int mark, Text text)
{
    int size = (int)smaller(text.size, LONGEST_ROW_TEXT + 1);
    sqlite3_bind_text(statement, mark, text.data, size, SQLITE_STATIC);
}

static void bind_filter(sqlite3_stmt *select, const Filter *filter)
{
    bind_number(select, 1, filter->first_job);
    bind_number(select, 2, filter->last_job);
    bind_number(select, 3, filter->since_us);
    bind_number(select, 4, filter->until_us);
    bind_wanted_text(select, 5, filter->kernel);
    bind_wanted_text(select, 6, filter->client);
    bind_wanted_text(select, 7, filter->state);
    bind_number(select, 8, filter->limit);
}

/* Numbers are skipped by a crash, so a stretch starts from a row that is there. */
static bool narrow_to_one_stretch(Database *database, Filter *filter, Error *error)
{
    bind_number(database->find_newest, 1, filter->last_job);
    int status = sqlite3_step(database->find_newest);
    uint64_t newest =
        status == SQLITE_ROW ? (uint64_t)sqlite3_column_int64(database->find_newest, 0) : 0;
    bool was_read = check(database, status, error);
    sqlite3_reset(database->find_newest);
    filter->first_job = larger(filter->first_job, newest - smaller(newest, JOBS_IN_A_STRETCH - 1));
    return was_read;
}

bool database_read(Database *database, Filter *filter, List *rows, Error *error)
{
    if (!narrow_to_one_stretch(database, filter, error)) {
        return false;
    }
    bind_filter(database->select, filter);
    int status;
    while ((status = sqlite3_step(database->select)) == SQLITE_ROW) {
        list_append(rows, &copy_selected_row(database->select)->node);
    }
    bool was_read = check(database, status, error);
    sqlite3_reset(database->select);
    sqlite3_clear_bindings(database->select);
    return was_read;
}
