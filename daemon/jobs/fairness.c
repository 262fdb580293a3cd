#include "daemon/jobs/fairness.h"

#include "daemon/jobs/engine.h"

/* A priority is starved when all of these have gone by: so many jobs of higher ones, so much time,
 * and this many times what its own last job took. */
#define MOST_PASSED_JOBS 16
#define LONGEST_PASSED_NS (50 * MILLISECOND_NS)
#define PASSED_FOR_EACH_TURN 8

/* Of each client's jobs. */
#define MOST_SEARCHED 16

/* What any job takes of the daemon, however little it runs. */
#define LEAST_CHARGE_NS 2000

#define TURN_NS 64000

const char *const priority_names[PRIORITY_COUNT] = {"low", "normal", "high"};

static Level *level_of(const Job *job, Priority priority)
{
    return &job->device->queue.levels[priority];
}

static Share *share_of(const Job *job, Priority priority)
{
    return &job->owner->shares[job->device - job->owner->engine->devices][priority];
}

static bool is_in_turn(const Level *level, const Share *share)
{
    return share == level->in_turn && share->used_ns < level->floor_ns + TURN_NS;
}

/* From the end, which is where a share that has just had its turn usually belongs. */
static void insert_share(Level *level, Share *share)
{
    ListNode *successor = is_in_turn(level, share) ? level->shares.first : NULL;
    for (ListNode *node = successor ? NULL : level->shares.last;
         node && LIST_ITEM(node, Share, node)->used_ns > share->used_ns; node = node->previous) {
        successor = node;
    }
    list_insert_before(&level->shares, successor, &share->node);
}

void fairness_add(Job *job, bool is_returning)
{
    Level *level = level_of(job, job->priority);
    Share *share = share_of(job, job->priority);
    if (!share->ready.first) {
        share->used_ns = larger(share->used_ns, level->floor_ns);
        insert_share(level, share);
    }
    list_insert_before(&share->ready, is_returning ? share->ready.first : NULL, &job->queue_node);
}

void fairness_remove(Job *job)
{
    Level *level = level_of(job, job->priority);
    Share *share = share_of(job, job->priority);
    list_remove(&share->ready, &job->queue_node);
    if (!share->ready.first) {
        list_remove(&level->shares, &share->node);
    }
    if (!level->shares.first) {
        level->passed_jobs = 0;
    }
}

static Job *first_of(const Level *level)
{
    const Share *share = LIST_ITEM(level->shares.first, Share, node);
    return share ? LIST_ITEM(share->ready.first, Job, queue_node) : NULL;
}

Job *fairness_first(const Level levels[PRIORITY_COUNT])
{
    Job *job = NULL;
    for (int priority = PRIORITY_COUNT - 1; !job && priority >= 0; priority--) {
        job = first_of(&levels[priority]);
    }
    return job;
}

Job *fairness_starved(const Level levels[PRIORITY_COUNT], uint64_t now)
{
    for (const Level *level = levels; level < levels + PRIORITY_HIGH; level++) {
        if (level->passed_jobs >= MOST_PASSED_JOBS &&
            now - level->passed_since_ns >=
                larger(LONGEST_PASSED_NS, PASSED_FOR_EACH_TURN * level->last_turn_ns)) {
            return first_of(level);
        }
    }
    return NULL;
}

Job *fairness_find(const Level *level, bool (*fits)(const Job *job))
{
    for (const ListNode *share = level->shares.first; share; share = share->next) {
        const ListNode *node = LIST_ITEM(share, Share, node)->ready.first;
        for (size_t seen = 0; node && seen < MOST_SEARCHED; seen++, node = node->next) {
            if (fits(LIST_ITEM(node, Job, queue_node))) {
                return LIST_ITEM(node, Job, queue_node);
            }
        }
    }
    return NULL;
}

static void set_used(Level *level, Share *share, uint64_t used_ns)
{
    share->used_ns = used_ns;
    if (share->ready.first) {
        list_remove(&level->shares, &share->node);
        insert_share(level, share);
    }
}

void fairness_charge(Job *job, uint64_t now)
{
    Level *level = level_of(job, job->priority);
    Share *share = share_of(job, job->priority);
    for (Level *lower = level_of(job, PRIORITY_LOW); lower < level; lower++) {
        if (lower->shares.first && lower->passed_jobs++ == 0) {
            lower->passed_since_ns = now;
        }
    }
    level->passed_jobs = 0;
    if (!is_in_turn(level, share)) {
        level->in_turn = share;
        level->floor_ns = larger(level->floor_ns, share->used_ns);
    }
    job->charged_priority = job->priority;
    set_used(level, share, share->used_ns + job->expected_ns);
}

void fairness_settle(Job *job, uint64_t used_ns)
{
    Level *level = level_of(job, job->charged_priority);
    Share *share = share_of(job, job->charged_priority);
    level->last_turn_ns = used_ns;
    set_used(level, share, share->used_ns - job->expected_ns + larger(used_ns, LEAST_CHARGE_NS));
}
