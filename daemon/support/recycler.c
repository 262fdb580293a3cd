#include "daemon/support/recycler.h"

#include "daemon/support/memory.h"

#define LARGEST_RECYCLED_BUFFER 512

void *recycler_take(Recycler *recycler, size_t size)
{
    return recycler->count > 0 ? recycler->records[--recycler->count] : allocate(size);
}

bool recycler_keep(Recycler *recycler, void *record)
{
#ifdef __SANITIZE_ADDRESS__
    /* It would hide a use after the free. */
    const size_t most = 0;
#else
    const size_t most = MOST_RECYCLED;
#endif
    if (recycler->count == most) {
        return false;
    }
    recycler->records[recycler->count++] = record;
    return true;
}

void recycle_buffer(Buffer *buffer)
{
    if (buffer->failed || buffer->capacity > LARGEST_RECYCLED_BUFFER) {
        buffer_free(buffer);
    }
    buffer_truncate(buffer, 0);
}
