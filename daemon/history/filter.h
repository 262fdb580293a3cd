/* Which rows of the history are wanted. It borrows its texts, and keeps no other state. */
#pragma once

#include "daemon/history/row.h"

/* A text whose `data` is NULL lets every row through. Any other must be equal to the row's. */
typedef struct Filter {
    uint64_t first_job;
    uint64_t last_job;
    Text kernel;
    Text client;
    Text state;
    uint64_t since_us; /* the first moment of arrival that passes */
    uint64_t until_us; /* the first that does not */
    uint64_t limit;    /* on how many of the newest */
} Filter;

static inline bool filter_takes_job(const Filter *filter, uint64_t job)
{
    return job >= filter->first_job && job <= filter->last_job;
}

/* It agrees with the query in database.c for a row that row_copy made. */
bool filter_passes(const Filter *filter, const Row *row);
