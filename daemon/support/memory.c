#include "daemon/support/memory.h"

#include "daemon/support/log.h"

#define FIRST_CAPACITY 4

/* glibc keeps blocks up to this size at hand for malloc, but not for calloc. */
#define LARGEST_CACHED 1024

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
    if (size > LARGEST_CACHED) {
        return insist(calloc(1, size));
    }
    /* Volatile, or the compiler would make a calloc of it again. */
    void *volatile memory = insist(malloc(larger(size, 1)));
    return memset(memory, 0, size);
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
