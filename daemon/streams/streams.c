#include "daemon/streams/streams.h"

#include "daemon/saving/record.h"
#include "daemon/streams/attaching.h"
#include "daemon/streams/frame_files.h"
#include "daemon/streams/options.h"
#include "daemon/streams/stage.h"
#include "daemon/support/log.h"
#include "daemon/support/mapped_file.h"
#include "daemon/support/memory.h"

#include <errno.h>

#define WRITE_BACK_MILLISECONDS 500

static void resume_stream(Streams *all, const char *path)
{
    Engine *engine = &all->front->engine;
    Error error = {0};
    Ledger *ledger = ledger_open(path, &error);
    Device *device = ledger ? find_stored_home(engine, text_of(ledger->device), &error) : NULL;
    if (device) {
        table_put(&all->by_name, name_key(text_of(ledger->name)),
                  stream_create(ledger, device, &engine->woken));
    } else {
        ledger_close(ledger);
        error_prefix(&error, "the stream of %s is not back: ", path);
        registry_note_problem(all, &error);
    }
}

static bool write_back_ledgers(Streams *all)
{
    Error *problem = &all->write_back_problem;
    bool was_known = problem->code != 0;
    error_clear(problem);
    size_t cursor = 0;
    for (Stream *stream; (stream = table_next(&all->by_name, &cursor));) {
        Path path = registry_path(all, text_of(stream_name(stream)), LEDGER_SUFFIX);
        if (!mapped_file_write_back(stream->ledger, path.text) && !problem->code) {
            error_set(problem, ERROR_SYSTEM,
                      "cannot store the frame numbers and the readers' places of %%%s: %s",
                      stream_name(stream), strerror(errno));
        }
    }
    if (problem->code && !was_known) {
        log_line("%s", error_message(problem));
    }
    return !problem->code;
}

static void on_write_back_timer(uv_timer_t *timer)
{
    if (!write_back_ledgers(timer->data)) {
        uv_timer_start(timer, on_write_back_timer, WRITE_BACK_MILLISECONDS, 0);
    }
}

static void on_disk_full(uv_async_t *async)
{
    on_write_back_timer(&((Streams *)async->data)->write_back_timer);
}

void streams_open(Front *front)
{
    Streams *all = NEW(Streams);
    *all = (Streams){.front = front, .owner = owner_create_common(&front->engine, "streams")};
    front->streams = all;
    uv_timer_init(front->loop, &all->lease_timer);
    uv_timer_init(front->loop, &all->write_back_timer);
    uv_async_init(front->loop, &all->on_disk_full, on_disk_full);
    all->lease_timer.data = all->write_back_timer.data = all->on_disk_full.data = all;
    mapped_files_watch(&all->on_disk_full);
    registry_each_file(all, LEDGER_SUFFIX, resume_stream);
    frame_files_restore(all);
    size_t cursor = 0;
    for (Stream *stream; (stream = table_next(&all->by_name, &cursor));) {
        stream_resume(stream);
    }
    stages_resume(all);
    registry_watch_leases(all);
}

void streams_save(Streams *all)
{
    frame_files_save(all);
}

bool streams_are_writing(const Streams *all)
{
    return all->frame_files.first != NULL;
}

bool streams_are_in_memory(const Streams *all)
{
    bool has_any = all->write_back_problem.code != 0;
    size_t cursor = 0;
    for (const Stream *stream; (stream = table_next(&all->by_name, &cursor));) {
        has_any |= stream->frames.first != NULL;
    }
    return has_any;
}

const char *streams_problem(const Streams *all)
{
    return error_message(all->write_back_problem.code ? &all->write_back_problem : &all->problem);
}

void streams_list_failures(Streams *all, Buffer *lines)
{
    if (!write_back_ledgers(all)) {
        buffer_printf(lines, "\n  %s", streams_problem(all));
    }
    frame_files_check_room(all, lines);
}

void streams_close(Streams *all)
{
    write_back_ledgers(all);
    mapped_files_watch(NULL);
    uv_close((uv_handle_t *)&all->on_disk_full, NULL);
    uv_close((uv_handle_t *)&all->write_back_timer, NULL);
    uv_close((uv_handle_t *)&all->lease_timer, NULL);
}

void streams_free(Streams *all)
{
    while (all->stages.count > 0) {
        stage_free(table_next(&all->stages, &(size_t){0}), false);
    }
    size_t cursor = 0;
    for (Stream *stream; (stream = table_next(&all->by_name, &cursor));) {
        ledger_sync(stream->ledger);
        stream_release(stream);
    }
    table_free(&all->by_name);
    table_free(&all->stages);
    table_free(&all->subscriptions);
    table_free(&all->borrowers);
    owner_leave(all->owner);
    error_clear(&all->problem);
    error_clear(&all->write_back_problem);
    free(all);
}

static int compare_streams(const void *left, const void *right)
{
    return strcmp(stream_name(*(Stream *const *)left), stream_name(*(Stream *const *)right));
}

static int compare_stages(const void *left, const void *right)
{
    return strcmp((*(Stage *const *)left)->name, (*(Stage *const *)right)->name);
}

/* It ends with NULL, and the caller frees it. */
static void **sort(const Table *table, int (*compare)(const void *, const void *))
{
    void **items = (void **)allocate((table->count + 1) * sizeof *items);
    size_t cursor = 0;
    for (size_t index = 0; index < table->count; index++) {
        items[index] = table_next(table, &cursor);
    }
    qsort((void *)items, table->count, sizeof *items, compare);
    return items;
}

void streams_describe(const Streams *all, Container *map)
{
    void **streams = sort(&all->by_name, compare_streams);
    void **stages = sort(&all->stages, compare_stages);
    encode_list_of(map_entry(map, "streams"), all->by_name.count);
    for (void **stream = streams; *stream; stream++) {
        Container entry = encode_map(map->out);
        stream_describe(*stream, &entry);
    }
    encode_list_of(map_entry(map, "stages"), all->stages.count);
    for (void **stage = stages; *stage; stage++) {
        stage_describe(*stage, map->out);
    }
    free((void *)streams);
    free((void *)stages);
}

bool method_streams(Call *call)
{
    Container map = encode_map(&call->reply);
    streams_describe(call->front->streams, &map);
    call_reply(call);
    return true;
}
