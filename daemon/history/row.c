#include "daemon/history/row.h"

#include "daemon/support/memory.h"

const char *const row_number_names[ROW_NUMBER_COUNT] = {
    "job",     "time_us", "pid",      "threads_x", "threads_y",  "threads_z",   "group_x",
    "group_y", "group_z", "compiled", "queue_ns",  "compile_ns", "transfer_ns", "run_ns",
};

const char *const row_text_names[ROW_TEXT_COUNT] = {
    "client", "kernel", "source_hash", "device", "arguments", "state", "error_code", "error",
};

size_t row_copy_size(const Row *row)
{
    size_t total = sizeof *row;
    for (size_t column = 0; column < ROW_TEXT_COUNT; column++) {
        total += text_cut(row->texts[column], LONGEST_ROW_TEXT).size;
    }
    return total;
}

Row *row_copy_to(void *memory, const Row *row)
{
    Row *copy = memory;
    copy->node = (ListNode){0};
    memcpy(copy->numbers, row->numbers, sizeof row->numbers);
    char *next = (char *)(copy + 1);
    for (size_t column = 0; column < ROW_TEXT_COUNT; column++) {
        copy->texts[column] = (Text){next, text_cut(row->texts[column], LONGEST_ROW_TEXT).size};
        text_copy_as_valid(next, (Text){row->texts[column].data, copy->texts[column].size});
        next += copy->texts[column].size;
    }
    return copy;
}

Row *row_copy(const Row *row)
{
    return row_copy_to(allocate(row_copy_size(row)), row);
}

void rows_free(List *rows)
{
    while (rows->first) {
        free(LIST_ITEM(list_shift(rows), Row, node));
    }
}

static void encode_text_column(const Row *row, RowText column, Container *map)
{
    Buffer *out = map_entry(map, row_text_names[column]);
    if (row->texts[column].size > 0) {
        encode_text(out, row->texts[column]);
    } else {
        encode_nil(out);
    }
}

void row_encode_measurements(const Row *row, Container *map)
{
    const uint64_t *numbers = row->numbers;
    encode_uint(map_entry(map, "job"), numbers[ROW_JOB]);
    encode_text_column(row, ROW_DEVICE, map);
    encode_shape(
        map_entry(map, "threads"),
        &(Shape){3, {numbers[ROW_THREADS_X], numbers[ROW_THREADS_Y], numbers[ROW_THREADS_Z]}});
    encode_shape(map_entry(map, "group_size"),
                 &(Shape){3, {numbers[ROW_GROUP_X], numbers[ROW_GROUP_Y], numbers[ROW_GROUP_Z]}});
    encode_bool(map_entry(map, "compiled"), numbers[ROW_COMPILED]);
    for (size_t column = ROW_QUEUE_NS; column <= ROW_RUN_NS; column++) {
        encode_uint(map_entry(map, row_number_names[column]), numbers[column]);
    }
}

void row_encode(const Row *row, Buffer *out)
{
    Container map = encode_map(out);
    row_encode_measurements(row, &map);
    encode_uint(map_entry(&map, "time_us"), row->numbers[ROW_TIME_US]);
    encode_uint(map_entry(&map, "pid"), row->numbers[ROW_PID]);
    for (RowText column = 0; column < ROW_TEXT_COUNT; column++) {
        if (column != ROW_DEVICE) {
            encode_text_column(row, column, &map);
        }
    }
}

const char *state_after(ErrorCode code)
{
    switch (code) {
    case ERROR_NONE:
        return "done";
    case ERROR_CANCELLED:
        return "cancelled";
    case ERROR_INTERRUPTED:
        return "interrupted";
    default:
        return "failed";
    }
}
