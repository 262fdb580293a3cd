#include "daemon/history/history.h"

#include "daemon/history/backlog.h"
#include "daemon/history/database.h"
#include "daemon/support/log.h"
#include "daemon/support/memory.h"

#include <inttypes.h>
#include <uv.h>

/* How long a row waits for others to share its transaction. */
#define BATCH_NS (40 * MILLISECOND_NS)
#define RETRY_NS (2 * SECOND_NS)

/* Beyond this the oldest waiting rows are dropped, rather than letting memory grow. */
#define MOST_WAITING_ROWS 200000

struct History {
    const char *path;
    uint64_t most_rows;
    uint64_t last_job;
    uv_thread_t thread;

    uv_mutex_t database_lock; /* taken before `lock`, and never on the loop's thread */
    Database *database;
    Backlog unwritten;

    uv_mutex_t lock;
    uv_cond_t changed;
    Backlog waiting;
    bool is_closing;
    Error problem;
    uint64_t dropped;
    Buffer corruption; /* what was found, and where the file went */
};

static void publish_outcome(History *history, Error *error, uint64_t dropped)
{
    if (error->code) {
        error_prefix(error, "cannot write %s: ", history->path);
    }
    uv_mutex_lock(&history->lock);
    bool is_news = error->code != history->problem.code;
    error_clear(&history->problem);
    history->problem = *error;
    history->dropped += dropped;
    uv_mutex_unlock(&history->lock);
    if (is_news) {
        log_line("%s", error->code ? error_message(error) : "the history is being written again");
    }
}

/* With the database's lock. The file is never deleted. */
static bool set_aside(History *history, Error *cause)
{
    Path target;
    database_close(history->database);
    history->database = NULL;
    if (!database_set_aside(history->path, &target)) {
        return false;
    }
    uv_mutex_lock(&history->lock);
    buffer_truncate(&history->corruption, 0);
    buffer_printf(&history->corruption, "the history was corrupt (%s), and is now %s",
                  error_message(cause), target.text);
    log_line("%s", buffer_text(&history->corruption));
    uv_mutex_unlock(&history->lock);
    error_clear(cause);
    return true;
}

/* With the database's lock. Says whether it failed for a corrupt file. */
static bool try_to_write(History *history, Error *error)
{
    bool is_corrupt = false;
    if (!history->database) {
        history->database = database_open(history->path, history->most_rows, &is_corrupt, error);
    }
    if (!history->database || !history->unwritten.rows.first) {
        return is_corrupt;
    }
    if (!database_add(history->database, &history->unwritten.rows, error)) {
        return database_is_corrupt(history->database);
    }
    backlog_trim(&history->unwritten, 0);
    return false;
}

/* With the database's lock. Rows that cannot be written are tried again with the next batch. */
static void write_waiting_rows(History *history)
{
    uv_mutex_lock(&history->lock);
    backlog_join(&history->unwritten, &history->waiting);
    uv_mutex_unlock(&history->lock);

    Error error = {0};
    if (try_to_write(history, &error) && set_aside(history, &error)) {
        try_to_write(history, &error);
    }
    publish_outcome(history, &error, backlog_trim(&history->unwritten, MOST_WAITING_ROWS));
}

static void write_in_batches(void *context)
{
    History *history = context;
    for (bool is_last = false, has_to_retry = false; !is_last;) {
        uv_mutex_lock(&history->lock);
        if (has_to_retry && !history->waiting.rows.first && !history->is_closing) {
            uv_cond_timedwait(&history->changed, &history->lock, RETRY_NS);
        }
        while (!history->waiting.rows.first && !history->is_closing && !has_to_retry) {
            uv_cond_wait(&history->changed, &history->lock);
        }
        if (!history->is_closing) {
            uv_cond_timedwait(&history->changed, &history->lock, BATCH_NS);
        }
        is_last = history->is_closing;
        uv_mutex_unlock(&history->lock);
        uv_mutex_lock(&history->database_lock);
        write_waiting_rows(history);
        has_to_retry = history->database && history->unwritten.rows.first;
        uv_mutex_unlock(&history->database_lock);
    }
}

History *history_open(const char *path, uint64_t most_rows)
{
    History *history = NEW(History);
    *history = (History){.path = path, .most_rows = most_rows};
    uv_mutex_init(&history->database_lock);
    uv_mutex_init(&history->lock);
    uv_cond_init(&history->changed);
    write_waiting_rows(history);
    history->last_job = history->database ? database_last_job(history->database) : 0;
    if (uv_thread_create(&history->thread, write_in_batches, history) != 0) {
        out_of_memory();
    }
    return history;
}

void history_close(History *history)
{
    uv_mutex_lock(&history->lock);
    history->is_closing = true;
    uv_cond_signal(&history->changed);
    uv_mutex_unlock(&history->lock);
    uv_thread_join(&history->thread);
    database_close(history->database);
    backlog_trim(&history->unwritten, 0);
    error_clear(&history->problem);
    buffer_free(&history->corruption);
    uv_cond_destroy(&history->changed);
    uv_mutex_destroy(&history->lock);
    uv_mutex_destroy(&history->database_lock);
    free(history);
}

uint64_t history_last_job(const History *history)
{
    return history->last_job;
}

void history_add(History *history, const Row *row)
{
    uv_mutex_lock(&history->lock);
    backlog_add(&history->waiting, row);
    if (history->waiting.rows.count == 1) {
        uv_cond_signal(&history->changed);
    }
    history->dropped += backlog_trim(&history->waiting, MOST_WAITING_ROWS);
    uv_mutex_unlock(&history->lock);
}

void history_flush(History *history)
{
    uv_mutex_lock(&history->lock);
    bool is_failing = history->problem.code != ERROR_NONE;
    uv_mutex_unlock(&history->lock);
    if (!is_failing) {
        uv_mutex_lock(&history->database_lock);
        write_waiting_rows(history);
        uv_mutex_unlock(&history->database_lock);
    }
}

bool history_read(History *history, Filter *filter, List *rows, Error *error)
{
    uv_mutex_lock(&history->database_lock);
    write_waiting_rows(history);
    if (history->problem.code) {
        error_copy(error, &history->problem);
    }
    bool was_read = !error->code && database_read(history->database, filter, rows, error);
    if (!was_read && history->database && database_is_corrupt(history->database) &&
        set_aside(history, error)) {
        error_set(error, ERROR_SYSTEM, "%s", buffer_text(&history->corruption));
    }
    uv_mutex_unlock(&history->database_lock);
    return was_read;
}

void history_describe_problem(History *history, Buffer *out)
{
    uv_mutex_lock(&history->lock);
    buffer_append_text(out, error_message(&history->problem));
    if (history->corruption.size > 0) {
        buffer_printf(out, "%s%s", out->size > 0 ? "; " : "", buffer_text(&history->corruption));
    }
    if (history->dropped > 0) {
        buffer_printf(out, "%s%" PRIu64 " rows were dropped", out->size > 0 ? "; " : "",
                      history->dropped);
    }
    uv_mutex_unlock(&history->lock);
}
