#include "daemon/jobs/ordering.h"

#include "daemon/jobs/damage.h"
#include "daemon/jobs/queue.h"
#include "daemon/support/memory.h"

static size_t count_ahead(const UseQueue *queue, const Use *use, bool writers)
{
    return queue->granted[writers] -
           (queue->lane_device == use->job->device ? queue->passed[writers] : 0);
}

static void grant_what_can_go(UseQueue *queue)
{
    for (Use *use = queue->first_waiting; use; use = queue->first_waiting) {
        if (count_ahead(queue, use, true) > 0 ||
            (use->writes && count_ahead(queue, use, false) > 0)) {
            return;
        }
        use->state = USE_GRANTED;
        queue->granted[use->writes]++;
        queue->first_waiting = LIST_ITEM(use->node.next, Use, node);
        if (--use->job->waiting_uses == 0 && use->job->phase == JOB_BLOCKED) {
            queue_add(use->job);
        }
    }
}

void ordering_join(Use *use)
{
    UseQueue *queue = &use->array->queue;
    list_append(&queue->uses, &use->node);
    use->job->waiting_uses++;
    if (!queue->first_waiting) {
        queue->first_waiting = use;
    }
    grant_what_can_go(queue);
}

void ordering_only_reads(Use *use)
{
    UseQueue *queue = &use->array->queue;
    if (use->state == USE_GRANTED) {
        queue->granted[true]--;
        queue->granted[false]++;
    }
    use->writes = false;
    grant_what_can_go(queue);
}

void ordering_on_lane(Use *use)
{
    UseQueue *queue = &use->array->queue;
    /* Whether the next job may read it depends on how this one ends. */
    if (array_is_damaged(use->array)) {
        return;
    }
    if (queue->passed[false] + queue->passed[true] == 0) {
        queue->lane_device = use->job->device;
    }
    if (use->state == USE_GRANTED && queue->lane_device == use->job->device) {
        use->state = USE_PASSED;
        queue->passed[use->writes]++;
        grant_what_can_go(queue);
    }
}

void ordering_leave(Use *use)
{
    UseQueue *queue = &use->array->queue;
    queue->granted[use->writes] -= use->state != USE_WAITING;
    queue->passed[use->writes] -= use->state == USE_PASSED;
    if (queue->first_waiting == use) {
        queue->first_waiting = LIST_ITEM(use->node.next, Use, node);
    }
    list_remove(&queue->uses, &use->node);
    grant_what_can_go(queue);
}

static void make_wait(UseQueue *queue, Use *use)
{
    queue->granted[use->writes]--;
    use->state = USE_WAITING;
    use->job->waiting_uses++;
    if (use->job->phase != JOB_PREPARING) {
        queue_remove(use->job);
        use->job->phase = JOB_BLOCKED;
    }
}

void ordering_off_lane(Use *use)
{
    UseQueue *queue = &use->array->queue;
    if (use->state != USE_PASSED) {
        return;
    }
    const Use *end = queue->first_waiting;
    Use *first = LIST_ITEM(queue->uses.first, Use, node);
    bool conflicts = false;
    for (Use *next = first; next != end; next = LIST_ITEM(next->node.next, Use, node)) {
        next->state = USE_GRANTED;
        if (!conflicts && next != first && (first->writes || next->writes)) {
            conflicts = true;
            queue->first_waiting = next;
        }
        if (conflicts) {
            make_wait(queue, next);
        }
    }
    queue->passed[false] = 0;
    queue->passed[true] = 0;
}

bool ordering_may_overtake(const Job *job)
{
    for (size_t index = 0; index < job->use_count; index++) {
        const Use *use = job->uses[index];
        const size_t *passed = use->array->queue.passed;
        if (passed[true] > 0 || (use->writes && passed[false] > 0)) {
            return false;
        }
    }
    return true;
}

typedef struct Heirs {
    Job **jobs;
    size_t count;
} Heirs;

static void raise_predecessors(const Use *use, Heirs *heirs)
{
    for (const ListNode *node = use->node.previous; node; node = node->previous) {
        Job *earlier = LIST_ITEM(node, Use, node)->job;
        if (earlier->priority < use->job->priority) {
            queue_set_priority(earlier, use->job->priority);
            *APPEND(heirs->jobs, heirs->count) = earlier;
        }
        /* A blocked job sees to those before it, which keeps a long line from being walked anew. */
        if (earlier->phase == JOB_BLOCKED && LIST_ITEM(node, Use, node)->state == USE_WAITING) {
            return;
        }
    }
}

void ordering_lend_priority(Job *job)
{
    Heirs heirs = {0};
    for (; job; job = heirs.count > 0 ? heirs.jobs[--heirs.count] : NULL) {
        for (size_t index = 0; index < job->use_count; index++) {
            if (job->uses[index]->state == USE_WAITING) {
                raise_predecessors(job->uses[index], &heirs);
            }
        }
    }
    free(heirs.jobs);
}
