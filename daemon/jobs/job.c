#include "daemon/jobs/job.h"

#include "daemon/jobs/engine.h"
#include "daemon/jobs/ordering.h"
#include "daemon/jobs/queue.h"
#include "daemon/support/memory.h"

#define VALUE_ALIGNMENT 16

Job *job_create(Owner *owner, Device *device, void (*on_finished)(void *context), void *context)
{
    Job *job = NEW(Job);
    *job = (Job){
        .owner = owner_retain(owner),
        .device = device,
        .priority = PRIORITY_NORMAL,
        .timeout = owner->engine->config->timeout,
        .label = "a copy",
        .on_finished = on_finished,
        .context = context,
        .repeat = 1,
    };
    list_append(&owner->jobs, &job->owner_node);
    device->unfinished_jobs++;
    return job;
}

void job_free(Job *job)
{
    for (size_t index = 0; index < job->use_count; index++) {
        array_release(job->uses[index]->array);
        free(job->uses[index]);
    }
    for (size_t index = 0; index < job->pipeline_count; index++) {
        pipeline_release(job->pipelines[index]);
    }
    owner_release(job->owner);
    free(job->uses);
    free(job->pipelines);
    free(job->steps);
    free(job->bindings);
    buffer_free(&job->values);
    error_clear(&job->error);
    free(job);
}

Binding job_use(Job *job, Array *array, uint32_t flags)
{
    uint32_t region = 0;
    while (region < job->use_count && job->uses[region]->array != array) {
        region++;
    }
    if (region == job->use_count) {
        Use *added = NEW(Use);
        *added = (Use){.job = job, .array = array_retain(array), .writes = true};
        *APPEND(job->uses, job->use_count) = added;
        ordering_join(added);
    }
    Use *use = job->uses[region];
    use->flags = use->flags && flags ? (use->flags | flags) & ~(uint32_t)REGION_STREAMED
                                     : use->flags | flags;
    return (Binding){BINDING_REGION, region, 0, array->size};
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

Pipeline *job_need_pipeline(Job *job, const PipelineSpec *spec)
{
    Pipeline *pipeline = pipeline_get(job->device, spec);
    *APPEND(job->pipelines, job->pipeline_count) = pipeline;
    return pipeline;
}

static void add_step(Job *job, Step step, const Binding *bindings, size_t count)
{
    step.first_binding = (uint32_t)job->binding_count;
    *APPEND(job->steps, job->step_count) = step;
    for (size_t index = 0; index < count; index++) {
        *APPEND(job->bindings, job->binding_count) = bindings[index];
    }
}

void job_add_dispatch(Job *job, const Pipeline *pipeline, Grid grid, const Binding *bindings,
                      size_t count)
{
    if (volume_of(grid.threads) > 0) {
        add_step(job, (Step){.kind = STEP_DISPATCH, .pipeline.id = pipeline->id, .grid = grid},
                 bindings, count);
    }
}

void job_add_copy(Job *job, Binding source, Binding target)
{
    if (source.size > 0) {
        add_step(job, (Step){.kind = STEP_COPY}, (Binding[]){source, target}, 2);
    }
}

void job_add_fill(Job *job, Binding target)
{
    if (target.size > 0) {
        add_step(job, (Step){.kind = STEP_FILL}, &target, 1);
    }
}

void job_enqueue(Job *job)
{
    for (size_t index = 0; index < job->use_count; index++) {
        if (!(job->uses[index]->flags & REGION_WRITTEN)) {
            ordering_only_reads(job->uses[index]);
        }
    }
    job->phase = JOB_BLOCKED;
    if (job->owner->has_left || job->device->is_closed) {
        job_cancel(job);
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
    job->on_finished(job->context);
}

void job_cancel(Job *job)
{
    if (job->phase != JOB_PREPARING && job->phase != JOB_IN_FLIGHT) {
        error_set(&job->error, ERROR_CANCELLED, "%s before the job ran",
                  job->device->is_closed ? "the daemon stopped" : "the client left");
        job_finish(job);
    }
}

bool job_is_replayable(const Job *job)
{
    const uint32_t in_place = REGION_READ | REGION_WRITTEN;
    for (size_t index = 0; index < job->use_count; index++) {
        if ((job->uses[index]->flags & in_place) == in_place) {
            return false;
        }
    }
    return true;
}

void job_write_record(const Job *job, Buffer *record)
{
    RecordHeader header = {job->use_count, job->step_count, job->binding_count, job->first_repeated,
                           job->repeat};
    buffer_append(record, &header, sizeof header);
    for (size_t index = 0; index < job->use_count; index++) {
        const Array *array = job->uses[index]->array;
        Region region = {{.id = array->block.slab->id},
                         array->block.offset,
                         array->size,
                         job->uses[index]->flags};
        buffer_append(record, &region, sizeof region);
    }
    buffer_append(record, job->steps, job->step_count * sizeof(Step));
    buffer_append(record, job->bindings, job->binding_count * sizeof(Binding));
    buffer_append(record, job->values.data, job->values.size);
    if (record->failed) {
        out_of_memory();
    }
}
