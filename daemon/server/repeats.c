#include "daemon/server/repeats.h"

#include "daemon/jobs/pattern.h"
#include "daemon/server/room.h"
#include "daemon/support/memory.h"

#define MOST_REPEATS 256
#define LONGEST_REQUEST KIB
#define MOST_HANDLES 16

typedef struct Repeat {
    Buffer request;                   /* from after its id */
    uint64_t library;                 /* or 0 */
    uint64_t array_ids[MOST_HANDLES]; /* 0 for a built-in's temporary */
    uint64_t temporary_sizes[MOST_HANDLES];
    uint64_t held_bytes;
    uint64_t pipeline_ids[MOST_HANDLES];
    Job job; /* a pattern; see job_make_pattern */
    Grid grid;
    Buffer name;
    Buffer label;
    Buffer client; /* if the request names one */
    bool names_client;
    Buffer arguments;
    Buffer warnings;
    DigestText source_hash;
} Repeat;

/* What the ids of a repeat mean now. */
typedef struct Found {
    const Repeat *repeat;
    Array *arrays[MOST_HANDLES];
    Pipeline *pipelines[MOST_HANDLES];
} Found;

static void free_repeat(Repeat *repeat)
{
    Buffer *buffers[] = {&repeat->request, &repeat->name,      &repeat->label,
                         &repeat->client,  &repeat->arguments, &repeat->warnings};
    for (size_t index = 0; index < COUNT_OF(buffers); index++) {
        buffer_free(buffers[index]);
    }
    job_free_pattern(&repeat->job);
    free(repeat);
}

void repeats_forget(Connection *connection)
{
    size_t cursor = 0;
    for (Repeat *repeat; (repeat = table_next(&connection->repeats, &cursor));) {
        free_repeat(repeat);
    }
    table_free(&connection->repeats);
}

/* What follows the id of a request that starts in the shortest way. Empty for anything else. */
static Text split_request(const Buffer *frame, uint32_t *id)
{
    static const char start[] = {(char)0x94, MESSAGE_REQUEST};
    const uint8_t first_wide_id = 0xCC;
    const uint8_t *bytes = (const uint8_t *)frame->data;
    if (frame->size < 8 || frame->size > LONGEST_REQUEST ||
        memcmp(bytes, start, sizeof start) != 0 ||
        (bytes[2] > INT8_MAX && (bytes[2] < first_wide_id || bytes[2] > first_wide_id + 2))) {
        return text_of("");
    }
    size_t id_size = bytes[2] > INT8_MAX ? (size_t)1 << (bytes[2] - first_wide_id) : 0;
    *id = id_size > 0 ? 0 : bytes[2];
    for (size_t index = 0; index < id_size; index++) {
        *id = *id << 8 | bytes[3 + index];
    }
    return text_from(text_of_buffer(frame), 3 + id_size);
}

/* Each of the job's arrays must be one that the request names by its id, or a temporary. */
static bool find_array_ids(const Run *run, Repeat *repeat)
{
    uint64_t *ids = repeat->array_ids;
    const Job *job = run->plan.job;
    const Values *values = &run->invocations->values;
    for (const Value *value = values->items; value < values->items + values->count; value++) {
        uint64_t id = value->array ? object_uint(object_get(value->object, "id")) : 0;
        if (value->carrier || value->into || (value->array && id == 0)) {
            return false;
        }
        for (size_t index = 0; value->array && index < job->use_count; index++) {
            if (job->uses[index]->array == value->array && ids[index] && ids[index] != id) {
                return false;
            }
            ids[index] = job->uses[index]->array == value->array ? id : ids[index];
        }
    }
    for (size_t index = 0; index < job->use_count; index++) {
        const Array *array = job->uses[index]->array;
        if (ids[index] == 0 && array->block.slab->pool != &job->device->temporaries) {
            return false;
        }
        repeat->temporary_sizes[index] = ids[index] == 0 ? array->size : 0;
        repeat->held_bytes += repeat->temporary_sizes[index];
    }
    return true;
}

static bool can_be_repeated(const Run *run, Repeat *repeat)
{
    const Job *job = run->plan.job;
    Text library = run->invocations->build.library;
    for (size_t index = 0; index < run->plan.transfer_count; index++) {
        if (run->plan.transfers[index].is_output) {
            return false;
        }
    }
    return job->use_count <= MOST_HANDLES && job->pipeline_count <= MOST_HANDLES &&
           run->plan.named_output_count == 0 &&
           (library.size == 0 || text_to_uint(library, &repeat->library)) &&
           find_array_ids(run, repeat);
}

static void copy_into(Buffer *empty, Text text)
{
    if (text.size > 0) {
        buffer_append(empty, text.data, text.size);
    }
    if (empty->failed) {
        out_of_memory();
    }
}

static void describe_run(const Run *run, Repeat *repeat)
{
    const Job *job = run->plan.job;
    job_make_pattern(&repeat->job, job);
    /* The job's own may have been raised for one that waits for it. */
    repeat->job.priority = run->asked_priority;
    for (size_t index = 0; index < job->pipeline_count; index++) {
        repeat->pipeline_ids[index] = job->pipelines[index]->id;
    }
    repeat->grid = run->plan.grid;
    copy_into(&repeat->name, text_of_buffer(&run->name));
    copy_into(&repeat->label, text_of_buffer(&run->label));
    copy_into(&repeat->client, object_text(call_field(run->call, "client")));
    repeat->names_client = call_field(run->call, "client") != NULL;
    copy_into(&repeat->arguments, text_of_buffer(&run->plan.arguments));
    copy_into(&repeat->warnings, text_of_buffer(&run->plan.warnings));
    repeat->source_hash = run->source_hash;
}

void repeats_remember(const Run *run)
{
    Connection *connection = run->call->connection;
    uint32_t id;
    Text request = split_request(&run->call->message.frame, &id);
    Repeat draft = {0};
    if (!connection || !connection->channel || run->is_submitted || request.size == 0 ||
        !can_be_repeated(run, &draft)) {
        return;
    }
    uint64_t key = digest_of(request).low;
    Repeat *replaced = table_remove(&connection->repeats, key);
    if (replaced) {
        free_repeat(replaced);
    } else if (connection->repeats.count == MOST_REPEATS) {
        repeats_forget(connection);
    }
    Repeat *repeat = NEW(Repeat);
    *repeat = draft;
    copy_into(&repeat->request, request);
    describe_run(run, repeat);
    table_put(&connection->repeats, key, repeat);
}

static bool find_again(const Owner *owner, Found *found)
{
    const Repeat *repeat = found->repeat;
    for (size_t index = 0; index < repeat->job.use_count; index++) {
        if (repeat->array_ids[index] == 0) {
            continue;
        }
        found->arrays[index] = table_get(&owner->arrays, repeat->array_ids[index]);
        if (!found->arrays[index] || owner_find_mapping(owner, found->arrays[index])) {
            return false;
        }
    }
    for (size_t index = 0; index < repeat->job.pipeline_count; index++) {
        found->pipelines[index] =
            table_get(&repeat->job.device->pipelines.by_id, repeat->pipeline_ids[index]);
        if (!found->pipelines[index] || found->pipelines[index]->state != PIPELINE_READY) {
            return false;
        }
    }
    return !repeat->library || table_get(&owner->libraries, repeat->library);
}

/* Without room or memory, the usual way knows whether to wait or what to say. */
static bool make_temporaries(const Connection *connection, Found *found)
{
    const Repeat *repeat = found->repeat;
    Error error = {0};
    bool are_made = repeat->held_bytes == 0 || !room_is_used_up(connection);
    for (size_t index = 0; are_made && index < repeat->job.use_count; index++) {
        if (repeat->array_ids[index] == 0) {
            found->arrays[index] = array_create_bytes(&repeat->job.device->temporaries,
                                                      repeat->temporary_sizes[index], &error);
            are_made = found->arrays[index] != NULL;
        }
    }
    error_clear(&error);
    return are_made;
}

static void release_temporaries(const Found *found)
{
    for (size_t index = 0; index < found->repeat->job.use_count; index++) {
        if (found->repeat->array_ids[index] == 0) {
            array_release(found->arrays[index]);
        }
    }
}

static bool copy_run(Run *run, const Scope *scope, Error *error)
{
    (void)scope;
    (void)error;
    const Found *found = run->call->context;
    const Repeat *repeat = found->repeat;
    copy_into(&run->name, text_of_buffer(&repeat->name));
    copy_into(&run->label, text_of_buffer(&repeat->label));
    run->source_hash = repeat->source_hash;
    if (repeat->names_client) {
        run->row.texts[ROW_CLIENT] = (Text){
            plan_keep(&run->plan, copy_text(text_of_buffer(&repeat->client))), repeat->client.size};
    }
    run->plan.grid = repeat->grid;
    copy_into(&run->plan.arguments, text_of_buffer(&repeat->arguments));
    copy_into(&run->plan.warnings, text_of_buffer(&repeat->warnings));
    Job *job = run_begin_job(run, call_owner(run->call), repeat->job.device);
    job_follow_pattern(job, &repeat->job, found->arrays, found->pipelines);
    job->device->pipelines.memory_hits += job->pipeline_count;
    call_hold(run->call, repeat->held_bytes);
    run->is_planned = true;
    return true;
}

bool repeats_try(Call *call)
{
    static const RunKind run_of_repeat = {true, copy_run, NULL, run_write_result, NULL};
    const Table *repeats = &call->connection->repeats;
    uint32_t id = 0;
    Text request = repeats->count > 0 ? split_request(&call->message.frame, &id) : text_of("");
    Found found = {request.size > 0 ? table_get(repeats, digest_of(request).low) : NULL};
    if (!found.repeat || !text_equal(text_of_buffer(&found.repeat->request), request) ||
        call->server->phase != SERVER_RUNNING || !find_again(call_owner(call), &found)) {
        return false;
    }
    bool is_repeated = make_temporaries(call->connection, &found);
    if (is_repeated) {
        call->id = id;
        call->has_id = true;
        call->context = &found;
        buffer_free(&call->message.frame); /* for the next request, while it is in the cache */
        run_call(call, &run_of_repeat);
    }
    release_temporaries(&found);
    return is_repeated;
}
