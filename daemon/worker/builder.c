/* Builds pipelines, on threads that last as long as there are requests. */
#include "daemon/worker/worker.h"

#include "daemon/backends/cpu/checker.h"
#include "daemon/support/memory.h"
#include "proto/directives.h"

#include <poll.h>
#include <unistd.h>

#define FEWEST_BUILDERS 4
#define MOST_BUILDERS 16

/* The kernels of a file tend to be asked for together, so a few libraries stay open. */
#define KEPT_LIBRARIES 4

typedef struct OpenLibrary {
    ListNode node;
    Digest key;
    Buffer source;
    const Backend *backend;
    void *handle;
    size_t users;
} OpenLibrary;

/* The daemon opens no path that a client names. An include that is left becomes an error, which
 * counts only if the preprocessor comes to it. */
static void append_without_includes(Buffer *out, Text source)
{
    for (SourceLine line; source_next_line(&source, &line);) {
        if (!source_line_is_include(&line) ||
            source_is_standard_header(source_include_name(&line))) {
            buffer_append(out, line.whole.data, line.whole.size);
            continue;
        }
        buffer_append_text(out, "#error the daemon reads no files: includes must be inlined, as "
                                "metalctl and libmetald do");
        for (size_t count = 0; count < line.newlines; count++) {
            buffer_append_text(out, "\n");
        }
    }
}

static Buffer whole_source(const Object *request)
{
    Buffer source = {0};
    Text given = object_text(object_get(request, "source"));
    if (source_is_compiled(given)) {
        buffer_append(&source, given.data, given.size);
        return source;
    }
    append_without_includes(&source,
                            object_text(object_get(object_get(request, "spec"), "defines")));
    buffer_append_text(&source, "#line 1 \"source\"\n");
    append_without_includes(&source, text_without_byte_order_mark(given));
    return source;
}

static OpenLibrary *find_library(const Worker *worker, Digest key)
{
    LIST_EACH(node, &worker->libraries) {
        if (digest_equal(LIST_ITEM(node, OpenLibrary, node)->key, key)) {
            return LIST_ITEM(node, OpenLibrary, node);
        }
    }
    return NULL;
}

static const Backend *backend_for(const Worker *worker, const Object *request)
{
    bool is_checked = object_is_true(object_get(object_get(request, "spec"), "check"));
    return is_checked ? &checking_backend : worker->backend;
}

static void *device_for(Worker *worker, const Backend *backend, Error *error)
{
    if (backend == worker->backend) {
        return worker->device;
    }
    pthread_mutex_lock(&worker->checking_lock);
    if (!worker->checking_device) {
        worker->checking_device = backend->device_open(&worker->setup.settings, 0, error);
    }
    void *device = worker->checking_device;
    pthread_mutex_unlock(&worker->checking_lock);
    return device;
}

static OpenLibrary *acquire_library(Worker *worker, const Object *request, Error *error)
{
    const Backend *backend = backend_for(worker, request);
    void *device = device_for(worker, backend, error);
    if (!device) {
        return NULL;
    }
    bool fast_math = object_is_true(object_get(object_get(request, "spec"), "fast_math"));
    Buffer source = whole_source(request);
    if (source.failed) {
        out_of_memory();
    }
    Digest key =
        digest_extend((Digest){fast_math, backend == worker->backend}, text_of_buffer(&source));
    pthread_mutex_lock(&worker->lock);
    OpenLibrary *library = find_library(worker, key);
    if (library) {
        list_remove(&worker->libraries, &library->node);
    } else {
        library = NEW(OpenLibrary);
        *library = (OpenLibrary){.key = key, .source = buffer_take(&source), .backend = backend};
        library->handle =
            backend->library_open(device, text_of_buffer(&library->source), fast_math);
    }
    list_append(&worker->libraries, &library->node);
    library->users++;
    pthread_mutex_unlock(&worker->lock);
    buffer_free(&source);
    return library;
}

static void release_library(Worker *worker, OpenLibrary *released)
{
    pthread_mutex_lock(&worker->lock);
    released->users--;
    LIST_EACH(node, &worker->libraries) {
        OpenLibrary *library = LIST_ITEM(node, OpenLibrary, node);
        if (worker->libraries.count > KEPT_LIBRARIES && library->users == 0) {
            list_remove(&worker->libraries, node);
            library->backend->library_close(library->handle);
            buffer_free(&library->source);
            free(library);
        }
    }
    pthread_mutex_unlock(&worker->lock);
}

/* The front has made each value a list of one to four numbers. The caller frees the result. */
static Constant *read_constants(const Object *map)
{
    Constant *constants = allocate(object_count(map) * sizeof *constants);
    for (size_t index = 0; index < object_count(map); index++) {
        const msgpack_object_kv *entry = &map->via.map.ptr[index];
        constants[index] =
            (Constant){.name = object_text(&entry->key), .count = object_count(&entry->val)};
        for (size_t lane = 0; lane < constants[index].count; lane++) {
            object_number(object_at(&entry->val, lane), &constants[index].values[lane]);
        }
    }
    return constants;
}

static void build_pipeline(Worker *worker, const OpenLibrary *library, const Object *request,
                           Container *reply, Error *error)
{
    const Object *spec = object_get(request, "spec");
    char *kernel = copy_text(object_text(object_get(spec, "kernel")));
    Constant *constants = read_constants(object_get(spec, "constants"));
    PipelineReport report = {0};
    void *handle = library->backend->pipeline_create(
        library->handle,
        &(PipelineRequest){kernel, constants, object_count(object_get(spec, "constants"))}, &report,
        error);
    if (handle) {
        WorkerPipeline *pipeline = NEW(WorkerPipeline);
        *pipeline = (WorkerPipeline){library->backend, handle};
        worker_put(worker, &worker->pipelines, object_uint(object_get(request, "id")), pipeline);
        signature_encode(&report.signature, map_entry(reply, "signature"));
    }
    encode_bool(map_entry(reply, "compiled"), report.compiled);
    signature_free(&report.signature);
    free(constants);
    free(kernel);
}

static void send_answer(Worker *worker, Container *reply, Error *error)
{
    if (error->code) {
        Container failure = encode_map(map_entry(reply, "error"));
        encode_error_entries(&failure, error);
    }
    worker_send(worker, reply->out, -1);
}

typedef struct Watch {
    Worker *worker;
    uint64_t id;
    double seconds;
    int sockets[2]; /* the builder closes the first when it is done */
} Watch;

static void *watch_build(void *context)
{
    Watch *watch = context;
    double seconds = watch->worker->setup.settings.compile_timeout;
    if (poll(&(struct pollfd){.fd = watch->sockets[1], .events = POLLIN}, 1,
             (int)smaller((uint64_t)(watch->seconds * 1000), INT_MAX)) == 0) {
        Buffer message = {0};
        Error error = {0};
        Container reply = control_message(&message, CONTROL_BUILT, watch->id);
        error_set(&error, ERROR_COMPILE,
                  "the compiler did not finish within compile_timeout: it took longer than %g s",
                  seconds);
        send_answer(watch->worker, &reply, &error);
        worker_retire(watch->worker, "a compile overran");
    }
    close(watch->sockets[1]);
    free(watch);
    return NULL;
}

/* Returns a descriptor to close when the build is done. A preprocessor and a compiler that are
 * child processes each have the timeout for themselves, but the translator between them runs here.
 */
static int start_watch(Worker *worker, const Object *request)
{
    double seconds = worker->setup.settings.compile_timeout;
    seconds = backend_for(worker, request)->compiles_in_process ? seconds : 2 * seconds + 1;
    int sockets[2];
    if (!socket_pair(sockets)) {
        worker_exit(worker, 1, "it ran out of descriptors");
    }
    Watch *watch = NEW(Watch);
    *watch =
        (Watch){worker, object_uint(object_get(request, "id")), seconds, {sockets[0], sockets[1]}};
    if (!thread_start(watch_build, watch)) {
        worker_exit(worker, 1, "it cannot start a thread");
    }
    return sockets[0];
}

static void build(Worker *worker, const Object *request, Container *reply, Error *error)
{
    OpenLibrary *library = acquire_library(worker, request, error);
    if (!library) {
        return;
    }
    if (object_get(object_get(request, "spec"), "kernel")) {
        build_pipeline(worker, library, request, reply, error);
    } else {
        Container names = encode_list(map_entry(reply, "kernels"));
        library->backend->library_kernels(library->handle, &names, error);
    }
    release_library(worker, library);
}

static void answer(Worker *worker, const Object *request)
{
    int watched = start_watch(worker, request);
    Buffer message = {0};
    Container reply =
        control_message(&message, CONTROL_BUILT, object_uint(object_get(request, "id")));
    Error error = {0};
    uint64_t start = monotonic_ns();
    build(worker, request, &reply, &error);

    encode_uint(map_entry(&reply, "build_ns"), monotonic_ns() - start);
    close(watched);
    send_answer(worker, &reply, &error);
    if (error.code == ERROR_INTERRUPTED) {
        worker_retire(worker, error_message(&error));
    }
    error_clear(&error);
}

static void *build_until_done(void *context)
{
    Worker *worker = context;
    while (true) {
        pthread_mutex_lock(&worker->lock);
        QueuedMessage *request = LIST_ITEM(list_shift(&worker->builds), QueuedMessage, node);
        worker->link->builders -= !request;
        pthread_mutex_unlock(&worker->lock);
        if (!request) {
            return NULL;
        }
        answer(worker, &request->message.root);
        message_free(&request->message);
        free(request);
    }
}

void builder_add(Worker *worker, QueuedMessage *request)
{
    pthread_mutex_lock(&worker->lock);
    list_append(&worker->builds, &request->node);
    if (worker->link->builders <
        smaller(larger(available_cores(), FEWEST_BUILDERS), MOST_BUILDERS)) {
        worker->link->builders += thread_start(build_until_done, worker);
    }
    bool has_builder = worker->link->builders > 0;
    pthread_mutex_unlock(&worker->lock);
    if (!has_builder) {
        worker_exit(worker, 1, "it cannot start a thread");
    }
}
