#include "daemon/streams/frame_files.h"

#include "daemon/saving/file_copy.h"
#include "daemon/saving/record.h"
#include "daemon/support/files.h"
#include "daemon/support/memory.h"
#include "daemon/support/offload.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

/* Beyond a frame's data: its file's head, and the rest of its last block. */
#define ROOM_FOR_A_HEAD (8 * KIB)

typedef struct FrameFile {
    ListNode node;
    Streams *all;
    Stream *stream;
    Frame *frame;
    ArrayFile file;
    Buffer head;
    FileCopy copy;
} FrameFile;

static void begin_next(Streams *all);

static FrameFile *add_file(Streams *all, Stream *stream, Frame *frame, bool is_to_file)
{
    Digest key = digest_extend(digest_of(text_of(stream_name(stream))),
                               (Text){(const char *)&frame->number, sizeof frame->number});
    FrameFile *file = NEW(FrameFile);
    *file = (FrameFile){
        .all = all,
        .stream = stream_retain(stream),
        .frame = frame_retain(frame),
        .file = {all->front->paths->stream_folder.text, digest_text(key)},
        .copy = {&all->front->engine, frame->array, .is_to_file = is_to_file, .context = file}};
    file->copy.path = array_file_path(&file->file, !is_to_file);
    list_append(&all->frame_files, &file->node);
    return file;
}

/* On another thread. */
static void settle_file(void *context)
{
    FrameFile *file = context;
    FileCopy *copy = &file->copy;
    if (!copy->is_to_file || copy->error.code ||
        !array_file_mark_saved(&file->file, true, &copy->error)) {
        unlink(copy->path.text);
    }
}

static void on_file_settled(void *context)
{
    FrameFile *file = context;
    Streams *all = file->all;
    Frame *frame = file->frame;
    Error *error = &file->copy.error;
    if (error->code) {
        error_prefix(error, "frame %" PRIu64 " of %%%s was lost in a restart: ", frame->number,
                     stream_name(file->stream));
        error_copy(&frame->failure, error);
        array_release(frame->array);
        frame->array = NULL;
        registry_note_problem(all, error);
    }
    if (!file->copy.is_to_file && --file->stream->unloaded == 0) {
        stream_changed(file->stream);
    }
    list_remove(&all->frame_files, &file->node);
    frame_release(frame);
    stream_release(file->stream);
    buffer_free(&file->head);
    free(file);
    begin_next(all);
}

static void on_copied(void *context)
{
    offload(((FrameFile *)context)->all->front->loop, UINT64_MAX, settle_file, on_file_settled,
            context);
}

static void copy_data(void *context)
{
    FileCopy *copy = &((FrameFile *)context)->copy;
    copy->on_ended = on_copied;
    if (copy->array && !copy->error.code) {
        file_copy_start(copy);
    } else {
        on_copied(context);
    }
}

/* On another thread. */
static void write_head(void *context)
{
    FrameFile *file = context;
    FileCopy *copy = &file->copy;
    array_file_write_head(&file->file, text_of_buffer(&file->head),
                          copy->array ? copy->array->size : 0, &copy->start, &copy->error);
}

static void begin_next(Streams *all)
{
    FrameFile *file = LIST_ITEM(all->frame_files.first, FrameFile, node);
    if (file && file->copy.is_to_file) {
        offload(all->front->loop, UINT64_MAX, write_head, copy_data, file);
    } else if (file) {
        copy_data(file);
    }
}

typedef void FrameVisitor(void *context, Stream *stream, Frame *frame);

static bool is_first_sight(Frame *frame, Table *seen)
{
    if (!frame || table_get(seen, frame->number)) {
        return false;
    }
    table_put(seen, frame->number, frame);
    return true;
}

static void each_needed_frame(const Streams *all, FrameVisitor *visit, void *context)
{
    size_t cursor = 0;
    for (Stream *stream; (stream = table_next(&all->by_name, &cursor));) {
        Table seen = {0};
        LIST_EACH(node, &stream->frames) {
            if (is_first_sight(LIST_ITEM(node, Frame, node), &seen)) {
                visit(context, stream, LIST_ITEM(node, Frame, node));
            }
        }
        LIST_EACH(node, &stream->readers) {
            const Reader *reader = LIST_ITEM(node, Reader, node);
            for (size_t index = 0; index < MOST_HELD && !reader->place->is_latest; index++) {
                if (is_first_sight(reader->held[index], &seen)) {
                    visit(context, stream, reader->held[index]);
                }
            }
        }
        table_free(&seen);
    }
}

static void add_room_needed(void *bytes, Stream *stream, Frame *frame)
{
    (void)stream;
    *(uint64_t *)bytes += ROOM_FOR_A_HEAD + (frame->array ? frame->array->size : 0);
}

void frame_files_check_room(const Streams *all, Buffer *lines)
{
    uint64_t needed = 0;
    each_needed_frame(all, add_room_needed, &needed);
    if (needed > 0 && !files_would_fit(all->front->paths->stream_folder.text, needed)) {
        const char *cause = strerror(errno);
        buffer_printf(lines, "\n  cannot save the frames in the streams, which need %s: %s",
                      size_text(needed).text, cause);
    }
}

static void save_frame(void *all, Stream *stream, Frame *frame)
{
    Container map = encode_map(&add_file(all, stream, frame, true)->head);
    encode_string(map_entry(&map, "stream"), stream_name(stream));
    encode_uint(map_entry(&map, "frame"), frame->number);
    encode_uint(map_entry(&map, "time_us"), frame->time_us);
    if (frame->array) {
        head_write(stream_name(stream), frame->array, NULL, map_entry(&map, "array"));
    } else {
        Container failure = encode_map(map_entry(&map, "error"));
        encode_error_entries(&failure, &frame->failure);
    }
}

void frame_files_save(Streams *all)
{
    each_needed_frame(all, save_frame, all);
    begin_next(all);
}

static Array *allocate_array(Streams *all, Device *device, const Object *head, Error *error)
{
    Array *array = head_read(head, &all->front->engine, error);
    if (!array) {
        return NULL;
    }
    array->device = device;
    if (!array_allocate(array, owner_resident_pool(all->owner, device), array->dtype, &array->shape,
                        error)) {
        array_release(array);
        return NULL;
    }
    return array;
}

static void restore(Streams *all, Stream *stream, const Object *head, uint64_t start)
{
    Error error = {0};
    const Object *facts = object_get(head, "array");
    Frame *frame = frame_create(object_get_uint(head, "frame"), object_get_uint(head, "time_us"),
                                facts ? allocate_array(all, stream->device, facts, &error) : NULL);
    if (!facts) {
        decode_error(object_get(head, "error"), &frame->failure);
    }
    FileCopy *copy = &add_file(all, stream, frame, false)->copy;
    copy->start = start;
    copy->error = error;
    stream->unloaded++;
    stream->ledger->last = larger(stream->ledger->last, frame->number);
    stream_restore(stream, frame);
}

static void read_head(Streams *all, const char *path)
{
    Message head = {0};
    Error error = {0};
    uint64_t start;
    Stream *stream = array_file_read_head(path, &head, &start, &error) == FILE_SOUND
                         ? registry_find(all, object_get_text(&head.root, "stream"), &error)
                         : NULL;
    if (stream) {
        restore(all, stream, &head.root, start);
    } else {
        error_prefix(&error, "the frame of %s is not back: ", path);
        registry_note_problem(all, &error);
    }
    message_free(&head);
}

static void remove_half_written(Streams *all, const char *path)
{
    (void)all;
    unlink(path);
}

void frame_files_restore(Streams *all)
{
    registry_each_file(all, UNSAVED_SUFFIX, remove_half_written);
    registry_each_file(all, SAVED_SUFFIX, read_head);
    begin_next(all);
}
