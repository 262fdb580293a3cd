#include "daemon/history/filter.h"

static bool text_passes(Text wanted, Text found)
{
    return !wanted.data || text_equal(wanted, found);
}

bool filter_passes(const Filter *filter, const Row *row)
{
    uint64_t arrival = row->numbers[ROW_TIME_US];
    return filter_takes_job(filter, row->numbers[ROW_JOB]) && arrival >= filter->since_us &&
           arrival < filter->until_us && text_passes(filter->kernel, row->texts[ROW_KERNEL]) &&
           text_passes(filter->client, row->texts[ROW_CLIENT]) &&
           text_passes(filter->state, row->texts[ROW_STATE]);
}
