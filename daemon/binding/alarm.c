#include "daemon/binding/alarm.h"

#include "daemon/support/memory.h"

bool alarm_add(Plan *plan, const char *message, Binding *binding, Error *error)
{
    Array *array = array_create_bytes(&plan->job->owner->hidden, sizeof(uint32_t), error);
    if (!array) {
        return false;
    }
    uint32_t *word = (uint32_t *)block_data(&array->block);
    *word = 0;
    *APPEND(plan->alarms, plan->alarm_count) = (Alarm){word, message};
    *binding = job_use(plan->job, array, REGION_READ | REGION_WRITTEN | REGION_STREAMED);
    array_release(array);
    return true;
}

void alarms_check(const Plan *plan, Error *error)
{
    for (size_t index = 0; index < plan->alarm_count && !error->code; index++) {
        if (*plan->alarms[index].word) {
            error_set(error, ERROR_BAD_ARGUMENT, "%s", plan->alarms[index].message);
        }
    }
}
