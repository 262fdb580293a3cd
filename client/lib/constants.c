/* A job's function constants. */
#include "client/lib/job.h"

#include <stdlib.h>

#define MOST_LANES 4

typedef struct Constant {
    ListNode node;
    Number lanes[MOST_LANES];
    size_t count;
    char name[];
} Constant;

static bool check_constant(const metald_job *job, const char *name, metald_dtype dtype,
                           size_t count, Error *error)
{
    if (job->list || job->attached_to) {
        return FAIL(error, ERROR_BAD_REQUEST,
                    "constants belong to a kernel's own job, or to a step of a list");
    }
    if (dtype == METALD_RAW || (unsigned)dtype >= DTYPE_COUNT) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "the constant '%s' needs a dtype of numbers", name);
    }
    return (count >= 1 && count <= MOST_LANES) ||
           FAIL(error, ERROR_BAD_ARGUMENT, "the constant '%s' takes 1 to %d numbers, not %zu", name,
                MOST_LANES, count);
}

static Constant *find_or_add(metald_job *job, const char *name)
{
    LIST_EACH(node, &job->constants) {
        if (strcmp(LIST_ITEM(node, Constant, node)->name, name) == 0) {
            return LIST_ITEM(node, Constant, node);
        }
    }
    size_t name_size = strlen(name) + 1;
    Constant *constant = calloc(1, sizeof *constant + name_size);
    if (constant) {
        memcpy(constant->name, name, name_size);
        list_append(&job->constants, &constant->node);
    }
    return constant;
}

metald_status metald_set_constant(metald_job *job, const char *name, metald_dtype dtype,
                                  size_t count, const void *values)
{
    if (!job || !name || !values) {
        return job ? job_note_null(job, "constant's name or value") : report_null("job");
    }
    Error error = {0};
    if (!check_constant(job, name, dtype, count, &error)) {
        return job_note_mistake(job, &error);
    }
    Constant *constant = find_or_add(job, name);
    if (!constant) {
        return job_note_new_mistake(job, ERROR_OUT_OF_MEMORY, "out of memory");
    }
    constant->count = count;
    for (size_t lane = 0; lane < count; lane++) {
        constant->lanes[lane] =
            number_load((Dtype)dtype, (const char *)values + lane * dtype_size((Dtype)dtype));
    }
    return METALD_OK;
}

void job_encode_constants(const metald_job *job, Container *fields)
{
    if (!job->constants.first) {
        return;
    }
    Container map = encode_map(map_entry(fields, "constants"));
    LIST_EACH(node, &job->constants) {
        const Constant *constant = LIST_ITEM(node, Constant, node);
        encode_list_of(map_entry(&map, constant->name), constant->count);
        for (size_t lane = 0; lane < constant->count; lane++) {
            encode_number(map.out, constant->lanes[lane]);
        }
    }
}

void job_free_constants(metald_job *job)
{
    while (job->constants.first) {
        Constant *constant = LIST_ITEM(job->constants.first, Constant, node);
        list_remove(&job->constants, &constant->node);
        free(constant);
    }
}
