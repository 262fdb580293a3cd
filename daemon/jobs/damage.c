#include "daemon/jobs/damage.h"

#include <inttypes.h>

static void name_culprit(const Array *array, Error *error)
{
    error_set(error, ERROR_INTERRUPTED, "%s", array->damaged_by ? "job" : "an earlier request");
    if (array->damaged_by) {
        buffer_printf(&error->message, " %" PRIu64, array->damaged_by);
    }
}

bool damage_check_made(const Array *array, Error *error)
{
    if (array->state == ARRAY_FORSAKEN) {
        name_culprit(array, error);
        buffer_append_text(&error->message, " was to make an array that this needs, and did not");
    }
    return array->state != ARRAY_FORSAKEN;
}

bool damage_check(Job *job)
{
    for (size_t index = 0; index < job->use_count; index++) {
        const Use *use = job->uses[index];
        if (!damage_check_made(use->array, &job->error)) {
            return false;
        }
        if ((use->flags & REGION_READ) && !job->accepts_damage &&
            ranges_overlap(use->touched, use->array->damage)) {
            name_culprit(use->array, &job->error);
            buffer_append_text(
                &job->error.message,
                " was interrupted while it could write an array that this reads, and "
                "may have left it half written; overwrite it, or take it as it is "
                "(--accept-damage)");
            return false;
        }
    }
    return true;
}

void damage_mark(const Job *job)
{
    for (size_t index = 0; index < job->use_count; index++) {
        const Use *use = job->uses[index];
        if ((use->flags & REGION_WRITTEN) && use->array->kind != ARRAY_INLINE) {
            use->array->damage = ranges_join(use->array->damage, use->written);
            use->array->damaged_by = job->number;
        }
    }
}

/* Damage is one range, so a hole in its middle does not count. */
static void cut_out(ByteRange *damage, ByteRange sound)
{
    if (sound.begin <= damage->begin) {
        damage->begin = smaller(larger(damage->begin, sound.end), damage->end);
    } else if (sound.end >= damage->end) {
        damage->end = smaller(damage->end, sound.begin);
    }
}

void damage_mend(const Job *job)
{
    for (size_t index = 0; index < job->use_count; index++) {
        const Use *use = job->uses[index];
        cut_out(&use->array->damage, use->overwritten);
        if (job->accepts_damage) {
            cut_out(&use->array->damage, use->array->is_named ? use->written : use->touched);
        }
    }
}
