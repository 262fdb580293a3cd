#include "daemon/jobs/pattern.h"

#include "daemon/support/memory.h"

static void copy_steps_and_options(Job *target, const Job *source)
{
    target->priority = source->priority;
    target->timeout = source->timeout;
    target->is_checked = source->is_checked;
    target->accepts_damage = source->accepts_damage;
    target->rounds = source->rounds;
    for (size_t index = 0; index < source->step_count; index++) {
        *APPEND(target->steps, target->step_count) = source->steps[index];
    }
    for (size_t index = 0; index < source->binding_count; index++) {
        *APPEND(target->bindings, target->binding_count) = source->bindings[index];
    }
    if (source->values.size > 0) {
        buffer_append(&target->values, source->values.data, source->values.size);
    }
    if (target->values.failed) {
        out_of_memory();
    }
}

static void copy_access(Use *target, const Use *source)
{
    target->successor = source->successor;
    target->flags = source->flags;
    target->touched = source->touched;
    target->written = source->written;
    target->overwritten = source->overwritten;
}

void job_make_pattern(Job *pattern, const Job *job)
{
    *pattern = (Job){.device = job->device, .pipeline_count = job->pipeline_count};
    copy_steps_and_options(pattern, job);
    for (size_t index = 0; index < job->use_count; index++) {
        Use *use = NEW(Use);
        copy_access(use, job->uses[index]);
        *APPEND(pattern->uses, pattern->use_count) = use;
    }
}

void job_free_pattern(Job *pattern)
{
    for (size_t index = 0; index < pattern->use_count; index++) {
        free(pattern->uses[index]);
    }
    free((void *)pattern->uses);
    free(pattern->steps);
    free(pattern->bindings);
    buffer_free(&pattern->values);
}

void job_follow_pattern(Job *job, const Job *pattern, Array *const *arrays,
                        Pipeline *const *pipelines)
{
    copy_steps_and_options(job, pattern);
    for (size_t index = 0; index < pattern->use_count; index++) {
        copy_access(job_take_place(job, arrays[index]), pattern->uses[index]);
    }
    for (size_t index = 0; index < pattern->pipeline_count; index++) {
        *APPEND(job->pipelines, job->pipeline_count) = pipeline_retain(pipelines[index]);
    }
}
