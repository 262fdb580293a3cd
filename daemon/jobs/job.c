#include "daemon/jobs/job.h"

#include "daemon/jobs/engine.h"
#include "daemon/jobs/ordering.h"
#include "daemon/jobs/queue.h"
#include "daemon/support/memory.h"
#include "daemon/support/recycler.h"

#define VALUE_ALIGNMENT 16
#define MOST_RECYCLED_ITEMS 8

static Recycler spare_jobs;
static Recycler spare_uses;

Job *job_create(Owner *owner, Device *device, const JobEvents *events, void *context)
{
    Job *job = recycler_take(&spare_jobs, sizeof *job);
    *job = (Job){
        .owner = owner_retain(owner),
        .device = device,
        .priority = PRIORITY_NORMAL,
        .timeout = owner->engine->config->timeout,
        .label = "a copy",
        .events = events,
        .context = context,
        .rounds.count = 1,
        .uses = job->uses,
        .pipelines = job->pipelines,
        .steps = job->steps,
        .bindings = job->bindings,
        .values = job->values,
    };
    list_append(&owner->jobs, &job->owner_node);
    device->unfinished_jobs++;
    return job;
}

void job_free(Job *job)
{
    for (size_t index = 0; index < job->use_count; index++) {
        array_release(job->uses[index]->array);
        if (!recycler_keep(&spare_uses, job->uses[index])) {
            free(job->uses[index]);
        }
    }
    for (size_t index = 0; index < job->pipeline_count; index++) {
        pipeline_release(job->pipelines[index]);
    }
    owner_release(job->owner);
    error_clear(&job->error);
    recycle_buffer(&job->values);
    if (larger(job->use_count + job->pipeline_count, job->binding_count + job->step_count) <=
            MOST_RECYCLED_ITEMS &&
        recycler_keep(&spare_jobs, job)) {
        return;
    }
    free(job->uses);
    free(job->pipelines);
    free(job->steps);
    free(job->bindings);
    buffer_free(&job->values);
    free(job);
}

Use *job_take_place(Job *job, Array *array)
{
    for (size_t region = 0; region < job->use_count; region++) {
        if (job->uses[region]->array == array) {
            return job->uses[region];
        }
    }
    Use *use = recycler_take(&spare_uses, sizeof *use);
    *use = (Use){.job = job,
                 .array = array_retain(array),
                 .region = (uint32_t)job->use_count,
                 .successor = (uint32_t)job->use_count,
                 .writes = true};
    *APPEND(job->uses, job->use_count) = use;
    ordering_join(use);
    return use;
}

Binding job_use_part(Job *job, Array *array, ByteRange part, uint32_t flags)
{
    Use *use = job_take_place(job, array);
    if (use->overwritten.begin <= part.begin && part.end <= use->overwritten.end &&
        (use->flags & REGION_WRITTEN)) {
        flags &= ~(uint32_t)REGION_READ;
    } else if (!use->flags && !(flags & REGION_READ)) {
        use->overwritten = part;
    }
    use->flags = use->flags ? (use->flags | flags) & ~(uint32_t)REGION_STREAMED : flags;
    use->touched = ranges_join(use->touched, part);
    use->written = flags & REGION_WRITTEN ? ranges_join(use->written, part) : use->written;
    return (Binding){BINDING_REGION, use->region, part.begin, part.end - part.begin};
}

Binding job_use(Job *job, Array *array, uint32_t flags)
{
    return job_use_part(job, array, (ByteRange){0, array->size}, flags);
}

Binding job_add_value(Job *job, size_t size)
{
    Binding binding = {.kind = BINDING_VALUE, .offset = job->values.size, .size = size};
    static const char zeros[VALUE_ALIGNMENT];
    for (size_t added = 0; added < size; added += sizeof zeros) {
        buffer_append(&job->values, zeros, sizeof zeros);
    }
    if (job->values.failed) {
        out_of_memory();
    }
    return binding;
}

Pipeline *job_need_pipeline(Job *job, PipelineSpec spec)
{
    spec.checks_accesses = job->is_checked;
    Pipeline *pipeline = pipeline_get(job->device, &spec);
    for (size_t index = 0; index < job->pipeline_count; index++) {
        if (job->pipelines[index] == pipeline) {
            pipeline_release(pipeline);
            return job->pipelines[index];
        }
    }
    *APPEND(job->pipelines, job->pipeline_count) = pipeline;
    return pipeline;
}

static void insert_step(Job *job, size_t position, Step step, const Binding *bindings)
{
    step.first_binding = (uint32_t)job->binding_count;
    for (size_t index = 0; index < step.binding_count; index++) {
        *APPEND(job->bindings, job->binding_count) = bindings[index];
    }
    *APPEND(job->steps, job->step_count) = step;
    memmove(job->steps + position + 1, job->steps + position,
            (job->step_count - 1 - position) * sizeof step);
    job->steps[position] = step;
}

static void add_step(Job *job, Step step, const Binding *bindings)
{
    insert_step(job, job->step_count, step, bindings);
    job->rounds.end += !job->rounds_have_ended;
}

static void add_first_step(Job *job, Step step, const Binding *bindings)
{
    if (bindings->size > 0) {
        insert_step(job, job->rounds.first++, step, bindings);
        job->rounds.end++;
    }
}

void job_add_dispatch(Job *job, const Pipeline *pipeline, Grid grid, const Binding *bindings,
                      size_t count)
{
    if (volume_of(grid.threads) > 0) {
        add_step(job, (Step){STEP_DISPATCH, 0, (uint32_t)count, {.id = pipeline->id}, grid},
                 bindings);
    }
}

void job_add_copy(Job *job, Binding source, Binding target)
{
    if (source.size > 0) {
        add_step(job, (Step){STEP_COPY, .binding_count = 2}, (Binding[]){source, target});
    }
}

void job_add_first_copy(Job *job, Binding source, Binding target)
{
    add_first_step(job, (Step){STEP_COPY, .binding_count = 2}, (Binding[]){source, target});
}

void job_add_first_fill(Job *job, Binding target)
{
    add_first_step(job, (Step){STEP_FILL, .binding_count = 1}, &target);
}

void job_begin_rounds(Job *job)
{
    job->rounds.first = job->step_count;
}

void job_end_rounds(Job *job)
{
    job->rounds_have_ended = true;
}

static void finish_as_cancelled(Job *job)
{
    error_set(&job->error, ERROR_CANCELLED, "%s before the job ran", job->cancelled_for);
    job_finish(job);
}

void job_enqueue(Job *job)
{
    for (size_t index = 0; index < job->use_count; index++) {
        if (job->uses[index]->writes && !(job->uses[index]->flags & REGION_WRITTEN)) {
            ordering_only_reads(job->uses[index]);
        }
    }
    job->phase = JOB_BLOCKED;
    if (job->device->is_closed) {
        job_cancel(job, DAEMON_STOPPED);
    } else if (job->cancelled_for) {
        finish_as_cancelled(job);
    } else if (job->waiting_uses == 0) {
        queue_add(job);
    } else {
        ordering_lend_priority(job);
    }
}

void job_finish(Job *job)
{
    queue_remove(job);
    job->phase = JOB_FINISHED;
    for (size_t index = 0; index < job->use_count; index++) {
        ordering_leave(job->uses[index]);
    }
    list_remove(&job->owner->jobs, &job->owner_node);
    job->device->unfinished_jobs--;
    job->events->on_finished(job->context);
}

void job_cancel(Job *job, const char *reason)
{
    bool is_news = !job->cancelled_for;
    job->cancelled_for = is_news ? reason : job->cancelled_for;
    if (job->phase != JOB_PREPARING && job->phase != JOB_IN_FLIGHT) {
        finish_as_cancelled(job);
    } else if (is_news && job->events->on_cancelled) {
        job->events->on_cancelled(job->context);
    }
}

bool job_is_replayable(const Job *job)
{
    const uint32_t in_place = REGION_READ | REGION_WRITTEN;
    for (size_t index = 0; index < job->use_count; index++) {
        const Use *use = job->uses[index];
        bool can_be_restored = use->array->kind == ARRAY_INLINE && job->events->on_replay;
        if ((use->flags & in_place) == in_place && !can_be_restored) {
            return false;
        }
    }
    return true;
}

uint64_t job_own_memory(const Job *job)
{
    uint64_t size = 0;
    for (size_t index = 0; index < job->use_count; index++) {
        const Array *array = job->uses[index]->array;
        size += array->kind == ARRAY_INLINE ? array->size : 0;
    }
    return size;
}

double job_count_threads(const Job *job)
{
    double threads = 0;
    for (size_t index = 0; index < job->step_count; index++) {
        bool is_repeated = index >= job->rounds.first && index < job->rounds.end;
        threads += (double)volume_of(job->steps[index].grid.threads) *
                   (double)(is_repeated ? job->rounds.count : 1);
    }
    return threads;
}

void job_write_record(const Job *job, Buffer *record)
{
    RecordHeader header = {job->use_count, job->step_count, job->binding_count,
                           job->rounds,    job->is_checked, job->owner->id};
    buffer_append(record, &header, sizeof header);
    for (size_t index = 0; index < job->use_count; index++) {
        const Use *use = job->uses[index];
        Region region = {{.id = use->array->block.slab->id},
                         use->array->block.offset,
                         use->array->size,
                         use->flags,
                         use->successor};
        buffer_append(record, &region, sizeof region);
    }
    buffer_append(record, job->steps, job->step_count * sizeof(Step));
    buffer_append(record, job->bindings, job->binding_count * sizeof(Binding));
    buffer_append(record, job->values.data, job->values.size);
    if (record->failed) {
        out_of_memory();
    }
}
