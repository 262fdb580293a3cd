/* Most changes to bytes leave brackets unmatched, and the tokens' reader refuses those. These
 * changes move whole tokens, and whole bracketed groups, and so get further. */
#include "tests/fuzz/fuzz.h"

#include <ctype.h>

#define LONGEST_RUN 4

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

typedef struct Run {
    size_t begin;
    size_t end;
} Run;

static bool is_in_word(uint8_t byte)
{
    return isalnum(byte) || byte == '_';
}

static int depth_change(uint8_t byte)
{
    return (byte == '(' || byte == '[' || byte == '{') -
           (byte == ')' || byte == ']' || byte == '}');
}

/* A closing bracket is never stepped over. */
static size_t after_token(const uint8_t *data, size_t size, size_t place)
{
    if (place == size || depth_change(data[place]) < 0) {
        return place;
    }
    int depth = depth_change(data[place++]);
    while (place < size &&
           (depth > 0 || (is_in_word(data[place - 1]) && is_in_word(data[place])))) {
        depth += depth_change(data[place++]);
    }
    return place;
}

/* It may be empty. */
static Run pick_run(const uint8_t *data, size_t size, unsigned *seed)
{
    size_t begin = (size_t)rand_r(seed) % size;
    while (begin > 0 && is_in_word(data[begin]) && is_in_word(data[begin - 1])) {
        begin--;
    }
    size_t end = begin;
    for (int count = rand_r(seed) % (LONGEST_RUN + 1); count > 0; count--) {
        end = after_token(data, size, end);
    }
    return (Run){begin, end};
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    if (size == 0 || rand_r(&seed) % 4 == 0) {
        return LLVMFuzzerMutate(data, size, room);
    }
    Run removed = pick_run(data, size, &seed);
    Run copied = pick_run(data, size, &seed);
    Buffer changed = {0};
    buffer_append(&changed, data, removed.begin);
    buffer_append(&changed, data + copied.begin, copied.end - copied.begin);
    buffer_append_text(&changed, " ");
    buffer_append(&changed, data + removed.end, size - removed.end);
    size_t new_size = smaller(changed.size, room);
    memcpy(data, changed.data, new_size);
    buffer_free(&changed);
    return new_size;
}
