/* A table of nothing but short whole numbers has so little text for each that the general reader's
 * bookkeeping would be most of its time. This takes such a table whole, or leaves it alone. */
#include "client/cli/formats/table_parts.h"

#define MOST_DIGITS 9

/* The text ends in a line break, which stops every loop here. Returns the end of the row, or NULL.
 */
static const char *read_row(const char *next, char delimiter, size_t width, int32_t *numbers)
{
    for (size_t column = 0; column < width; column++) {
        while (*next == ' ') {
            next++;
        }
        bool is_negative = *next == '-';
        const char *start = next + is_negative;
        uint32_t size = 0;
        for (next = start; (unsigned)(*next - '0') <= 9; next++) {
            size = size * 10 + (uint32_t)(*next - '0');
        }
        bool is_last = column + 1 == width;
        if (next == start || next - start > MOST_DIGITS || (!is_last && *next != delimiter)) {
            return NULL;
        }
        next += !is_last;
        numbers[column] = is_negative ? -(int32_t)size : (int32_t)size;
    }
    return *next == '\n' || *next == '\r' ? next : NULL;
}

static bool read_lines(Text lines, const TableLayout *layout, Buffer *numbers)
{
    const size_t row_size = layout->end * sizeof(int32_t);
    const char *end = lines.data + lines.size;
    for (const char *next = lines.data; next < end; next++) {
        if (*next == '\n' || *next == '\r') {
            continue;
        }
        int32_t *row = (int32_t *)buffer_extend(numbers, row_size);
        next = row ? read_row(next, layout->delimiter, layout->end, row) : NULL;
        if (!next) {
            return false;
        }
    }
    return true;
}

bool table_read_integers(const TableLayout *layout, Buffer *numbers)
{
    Text lines = layout->body;
    while (lines.size > 0 && lines.data[lines.size - 1] != '\n') {
        lines.size--;
    }
    Buffer last = {0};
    bool is_read = layout->first == 0 && read_lines(lines, layout, numbers);
    if (is_read) {
        buffer_append(&last, lines.data + lines.size, layout->body.size - lines.size);
        buffer_append_text(&last, "\n");
        is_read = !last.failed && read_lines(text_of_buffer(&last), layout, numbers);
    }
    buffer_free(&last);
    if (!is_read) {
        buffer_free(numbers);
    }
    return is_read;
}
