/*
 * What goes with a job's steps: the values to pack before it runs, and the outputs to send back.
 *
 * It is made on the loop's thread. plan_pack and plan_write_outputs touch only the job's own
 * memory, and may run on another while the loop leaves the plan alone.
 */
#pragma once

#include "daemon/binding/layout.h"
#include "daemon/jobs/job.h"

/* A value that travels in the request, the reply or both. */
typedef struct Transfer {
    const char *name;
    const Value *value; /* NULL if there is nothing to pack */
    Layout layout;
    Binding binding;
    char *memory; /* NULL for a BINDING_VALUE */
    bool is_output;
} Transfer;

typedef struct Plan {
    Job *job;
    Transfer *transfers;
    size_t transfer_count;
    Grid grid;        /* of its first dispatch */
    Buffer warnings;  /* one a line */
    Buffer arguments; /* their types and shapes, for the history */
} Plan;

typedef struct Placement {
    const char *name;
    uint32_t flags; /* of RegionFlag */
    bool by_value;
} Placement;

/* Finds the value its memory. `name` and the value must outlive the plan. */
bool plan_place(Plan *plan, const Value *value, const Layout *layout, Placement placement,
                Binding *binding, Error *error);

void plan_warn(Plan *plan, const char *format, ...) PRINTF_LIKE(2);

/* The bytes that plan_pack, or plan_write_outputs, has to move. */
uint64_t plan_size(const Plan *plan, bool of_outputs);

bool plan_pack(Plan *plan, Error *error);

/* Adds the entries "warnings", "created" and "outputs" to a result. */
void plan_write_outputs(const Plan *plan, Container *result);

void plan_free(Plan *plan);
