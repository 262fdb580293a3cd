#include "client/cli/formats/rows.h"

#include "client/cli/formats/numerals.h"

#define LONGEST_SHOWN 40

static inline bool ends_line(char character)
{
    return character == '\n' || character == '\r';
}

static inline bool is_space(char character)
{
    return character == ' ' || character == '\t';
}

static inline bool ends_cell(const Rows *rows, char character)
{
    return character == rows->delimiter || ends_line(character) ||
           (character == '\t' && rows->delimiter == ' ');
}

static inline const char *skip_spaces(const Rows *rows, const char *next, const char *end)
{
    while (next < end && (*next == ' ' || (*next == '\t' && rows->delimiter != '\t'))) {
        next++;
    }
    return next;
}

/* Text that was pasted from a web page may end in no-break spaces. */
static inline Text trim_end(Text cell)
{
    while (cell.size > 0) {
        char last = cell.data[cell.size - 1];
        bool is_wide = last == '\xA0' && cell.size > 1 && cell.data[cell.size - 2] == '\xC2';
        if (!is_wide && !is_space(last)) {
            break;
        }
        cell.size -= is_wide ? 2 : 1;
    }
    return cell;
}

/* Returns the end of the cell, or NULL if the quote does not enclose it, and so is only a letter.
 */
static const char *take_quoted(Rows *rows, const char *start, const char *end, Text *cell)
{
    size_t lines = 0;
    const char *next = start + 1;
    for (; next < end && (*next != '"' || (next + 1 < end && next[1] == '"')); next++) {
        lines += *next == '\n' || (*next == '\r' && (next + 1 == end || next[1] != '\n'));
        next += *next == '"';
    }
    if (next == end) {
        return NULL;
    }
    const char *after = rows->delimiter == ' ' ? next + 1 : skip_spaces(rows, next + 1, end);
    if (after < end && !ends_cell(rows, *after)) {
        return NULL;
    }
    *cell = text_trim((Text){start + 1, (size_t)(next - start - 1)});
    rows->lines_taken += lines;
    return after;
}

static inline const char *take_cell(Rows *rows, const char *start, const char *end)
{
    Text cell;
    const char *next = start < end && *start == '"' && !rows->is_comment
                           ? take_quoted(rows, start, end, &cell)
                           : NULL;
    if (!next) {
        for (next = start; next < end && !ends_cell(rows, *next); next++) {
        }
        cell = (Text){start, (size_t)(next - start)};
    }
    cell = trim_end(cell);
    buffer_append(&rows->cells, &cell, sizeof cell);
    if (cell.size > 0) {
        rows->first = rows->end == 0 ? rows->count : rows->first;
        rows->end = rows->count + 1;
    }
    rows->count++;
    return next;
}

/* A spreadsheet's errors start with # too, and its line "sep=;" is no row. */
static bool starts_comment(Text rest)
{
    if (rest.size == 0 || rest.data[0] != '#') {
        return rest.size > 0 && rest.data[0] == 's' && text_starts_with(rest, "sep=");
    }
    Text word = {rest.data, 0};
    while (word.size < rest.size && !strchr(",;|\t \r\n", rest.data[word.size])) {
        word.size++;
    }
    bool is_shouted = word.size > 2 && word.data[1] >= 'A' && word.data[1] <= 'Z' &&
                      strchr("!?", word.data[word.size - 1]);
    return !is_shouted && !numeral_is_placeholder(word);
}

static void take_row(Rows *rows)
{
    const char *end = rows->rest.data + rows->rest.size;
    const char *start = skip_spaces(rows, rows->rest.data, end);
    rows->line = ++rows->lines_taken;
    rows->count = 0;
    rows->first = 0;
    rows->end = 0;
    rows->cells.size = 0;
    rows->is_comment = starts_comment((Text){start, (size_t)(end - start)});
    const char *next = rows->is_comment ? skip_spaces(rows, start + 1, end) : start;
    for (;;) {
        next = take_cell(rows, next, end);
        if (next == end || ends_line(*next)) {
            break;
        }
        next = skip_spaces(rows, next + 1, end);
    }
    rows->text = (Text){start, (size_t)(next - start)};
    next += next + 1 < end && next[0] == '\r' && next[1] == '\n';
    next += next < end;
    rows->rest = (Text){next, (size_t)(end - next)};
}

bool rows_next(Rows *rows)
{
    for (rows->follows_blank = false; rows->rest.size > 0; rows->follows_blank = true) {
        take_row(rows);
        /* That is how a missing value is written in a table of one column. */
        if (rows->end == 0 && text_is(rows->text, "\"\"")) {
            rows->end = 1;
        }
        if (rows->end > 0) {
            return !rows->cells.failed;
        }
    }
    return false;
}

bool rows_refuse_cell(const Rows *rows, size_t index, const char *complaint, Error *error)
{
    Text cell = rows_cell(rows, index);
    Text shown = {cell.data, smaller(cell.size, LONGEST_SHOWN)};
    if (cell.size == 0) {
        return FAIL(error, ERROR_BAD_ARGUMENT,
                    "line %zu, column %zu: the cell is empty; write NaN for a missing number",
                    rows->line, index + 1);
    }
    return FAIL(error, ERROR_BAD_ARGUMENT, "line %zu, column %zu: '%.*s%s' %s", rows->line,
                index + 1, TEXT_ARGS(shown), shown.size < cell.size ? "..." : "", complaint);
}
