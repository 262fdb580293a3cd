#include "daemon/support/memory.h"

#include "daemon/support/log.h"

#define FIRST_CAPACITY 4

void out_of_memory(void)
{
    log_line("out of memory");
    abort();
}

static void *insist(void *memory)
{
    if (!memory) {
        out_of_memory();
    }
    return memory;
}

void *allocate(size_t size)
{
    return insist(calloc(1, larger(size, 1)));
}

char *copy_text(Text text)
{
    char *copy = allocate(text.size + 1);
    if (text.size > 0) {
        memcpy(copy, text.data, text.size);
    }
    return copy;
}

void *array_with_one_more(void *items, size_t count, size_t item_size)
{
    /* The capacity is the next power of two, so it need not be stored. */
    bool is_full = count >= FIRST_CAPACITY && (count & (count - 1)) == 0;
    if (!items || is_full) {
        items = insist(realloc(items, larger(count * 2, FIRST_CAPACITY) * item_size));
    }
    memset((char *)items + count * item_size, 0, item_size);
    return items;
}
