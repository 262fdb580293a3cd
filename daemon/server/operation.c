#include "daemon/server/operation.h"

#include "daemon/binding/value.h"
#include "daemon/jobs/damage.h"
#include "daemon/server/room.h"
#include "daemon/support/memory.h"

void operation_finish(Operation *operation, int descriptor)
{
    if (operation->call) {
        call_reply_with_descriptor(operation->call, descriptor);
    }
    array_release(operation->host);
    job_free(operation->job);
    free(operation);
}

static void on_job_finished(void *context)
{
    Operation *operation = context;
    if (operation->call && operation->job->error.code) {
        error_copy(&operation->call->error, &operation->job->error);
    }
    operation->on_ended(operation);
}

static void on_job_cancelled(void *context)
{
    Operation *operation = context;
    if (operation->waiter.list) {
        waiter_leave(&operation->waiter);
        job_enqueue(operation->job);
    }
}

static void plan_when_made(void *context)
{
    Operation *operation = context;
    Job *job = operation->job;
    if (operation->array->state == ARRAY_PROMISED) {
        waiter_join(&operation->waiter, &operation->array->waiters);
        return;
    }
    bool is_planned = damage_check_made(operation->array, &job->error) &&
                      room_is_there(operation->call, &operation->waiter, job) &&
                      operation->plan(operation);
    if (!is_planned && job->error.code) {
        job_finish(job);
    }
}

Operation *operation_create(Owner *owner, Call *call, Array *array,
                            void (*on_ended)(Operation *operation))
{
    static const JobEvents events = {on_job_finished, on_job_cancelled, NULL};
    Operation *operation = NEW(Operation);
    *operation = (Operation){.call = call,
                             .array = array,
                             .job = job_create(owner, array->device, &events, operation),
                             .waiter = {.on_woken = plan_when_made, .context = operation},
                             .on_ended = on_ended};
    operation->job->accepts_damage = call && object_is_true(call_field(call, "accept_damage"));
    job_take_place(operation->job, array);
    return operation;
}

void operation_start(Operation *operation, bool (*plan)(Operation *operation))
{
    operation->plan = plan;
    plan_when_made(operation);
}

void operation_add_copy(Operation *operation, uint64_t offset, bool to_host)
{
    Job *job = operation->job;
    ByteRange part = {offset, offset + operation->host->size};
    Binding resident =
        job_use_part(job, operation->array, part, to_host ? REGION_READ : REGION_WRITTEN);
    Binding other =
        job_use(job, operation->host, REGION_STREAMED | (to_host ? REGION_WRITTEN : REGION_READ));
    job_add_copy(job, to_host ? resident : other, to_host ? other : resident);
}

Array *operation_find_array(Call *call)
{
    Array *array = value_find_array(call->fields, call_owner(call), &call->error);
    if (array && array->kind != ARRAY_RESIDENT) {
        error_set(&call->error, ERROR_BAD_ARGUMENT,
                  "the array is shared, not resident: use its memory directly");
        return NULL;
    }
    return array;
}
