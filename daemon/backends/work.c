#include "daemon/backends/work.h"

#include "proto/number.h"

static void advance_binding(Work *work, Binding *binding)
{
    if (binding->kind == BINDING_REGION) {
        binding->region = work->regions[binding->region].successor;
    } else if (binding->counter != DTYPE_RAW) {
        number_store((Number){.class = CLASS_UNSIGNED, .natural = work->round}, binding->counter,
                     work->values + binding->offset);
    }
}

static void begin_next_round(Work *work)
{
    work->round++;
    for (size_t index = work->rounds.first; index < work->rounds.end; index++) {
        const Step *step = &work->steps[index];
        for (size_t slot = 0; slot < step->binding_count; slot++) {
            advance_binding(work, &work->bindings[step->first_binding + slot]);
        }
    }
}

const Step *work_next_step(Work *work)
{
    const Rounds *rounds = &work->rounds;
    if (work->next_step == rounds->end && rounds->first < rounds->end &&
        work->round + 1 < rounds->count) {
        begin_next_round(work);
        work->next_step = rounds->first;
    }
    if (work->next_step == work->step_count) {
        return NULL;
    }
    work->dispatches += work->steps[work->next_step].kind == STEP_DISPATCH;
    return &work->steps[work->next_step++];
}

void work_skip_rounds(Work *work, uint64_t count)
{
    for (; count > 0; count--) {
        begin_next_round(work);
    }
}

void work_restart_rounds(Work *work)
{
    work_skip_rounds(work, SWAP_PERIOD - 1 - work->round % SWAP_PERIOD);
    work->round = UINT64_MAX;
    begin_next_round(work);
    work->next_step = work->rounds.first;
}
