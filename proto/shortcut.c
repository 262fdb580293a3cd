#include "proto/shortcut.h"

#include <stdatomic.h>
#include <unistd.h>

#define RING_SIZE (64 * KIB)
#define LARGEST_MESSAGE (16 * KIB)

struct ShortcutRing {
    _Alignas(128) _Atomic uint64_t written;
    _Atomic uint64_t sent_by_socket;
    _Alignas(128) _Atomic uint64_t read;
    _Alignas(128) atomic_bool is_watched;
    _Alignas(128) char bytes[RING_SIZE];
};

/* Before each message. */
typedef struct Header {
    uint64_t size;
    uint64_t sent_by_socket;
} Header;

static bool map_rings(Shortcut *shortcut, int descriptor, bool is_daemon)
{
    if (!mapping_open(&shortcut->mapping, descriptor, 0, 2 * sizeof(ShortcutRing))) {
        return false;
    }
    ShortcutRing *rings = (ShortcutRing *)shortcut->mapping.data;
    shortcut->in = &rings[is_daemon];
    shortcut->out = &rings[!is_daemon];
    shortcut->out->sent_by_socket = shortcut->sent_by_socket;
    return true;
}

int shortcut_create(Shortcut *shortcut)
{
    int descriptor = shared_memory_create(round_up(2 * sizeof(ShortcutRing), SHARED_PAGE_SIZE));
    if (descriptor >= 0 && !map_rings(shortcut, descriptor, true)) {
        close(descriptor);
        return -1;
    }
    return descriptor;
}

bool shortcut_join(Shortcut *shortcut, int descriptor)
{
    return map_rings(shortcut, descriptor, false);
}

void shortcut_close(Shortcut *shortcut)
{
    mapping_close(&shortcut->mapping);
    *shortcut = (Shortcut){0};
}

static void copy_in(ShortcutRing *ring, uint64_t position, const void *data, size_t size)
{
    size_t first = smaller(size, RING_SIZE - position % RING_SIZE);
    memcpy(ring->bytes + position % RING_SIZE, data, first);
    memcpy(ring->bytes, (const char *)data + first, size - first);
}

static void copy_out(const ShortcutRing *ring, uint64_t position, void *data, size_t size)
{
    size_t first = smaller(size, RING_SIZE - position % RING_SIZE);
    memcpy(data, ring->bytes + position % RING_SIZE, first);
    memcpy((char *)data + first, ring->bytes, size - first);
}

static bool has_room(const Shortcut *shortcut, size_t size)
{
    return shortcut->written - shortcut->known_read <= RING_SIZE - sizeof(Header) - size;
}

static bool can_send(Shortcut *shortcut, size_t size)
{
    if (!shortcut->out || size == 0 || size > LARGEST_MESSAGE || !shortcut->out->is_watched) {
        return false;
    }
    /* Only when needed, since fetching what another core has written is slow. */
    if (!has_room(shortcut, size)) {
        shortcut->known_read = shortcut->out->read;
    }
    return has_room(shortcut, size);
}

bool shortcut_offer(Shortcut *shortcut, Text message)
{
    ShortcutRing *ring = shortcut->out;
    if (!can_send(shortcut, message.size)) {
        shortcut->sent_by_socket++;
        if (ring) {
            ring->sent_by_socket = shortcut->sent_by_socket;
        }
        return false;
    }
    Header header = {message.size, shortcut->sent_by_socket};
    copy_in(ring, shortcut->written, &header, sizeof header);
    copy_in(ring, shortcut->written + sizeof header, message.data, message.size);
    shortcut->written += sizeof header + message.size;
    return true;
}

bool shortcut_publish(Shortcut *shortcut)
{
    if (shortcut->published == shortcut->written) {
        return true;
    }
    shortcut->published = shortcut->written;
    shortcut->out->written = shortcut->written;
    return shortcut->out->is_watched;
}

void shortcut_watch(Shortcut *shortcut, bool is_watching)
{
    if (shortcut->in && shortcut->is_watching != is_watching) {
        shortcut->is_watching = is_watching;
        shortcut->in->is_watched = is_watching;
    }
}

bool shortcut_look(Shortcut *shortcut)
{
    shortcut->seen = shortcut->in ? shortcut->in->written : 0;
    return shortcut->seen != shortcut->read;
}

bool shortcut_socket_is_due(const Shortcut *shortcut)
{
    return !shortcut->in || shortcut->in->sent_by_socket != shortcut->received_by_socket;
}

ScanResult shortcut_take(Shortcut *shortcut, Buffer *frame, Error *error)
{
    uint64_t available = shortcut->seen - shortcut->read;
    if (available == 0) {
        return SCAN_INCOMPLETE;
    }
    Header header;
    copy_out(shortcut->in, shortcut->read, &header, sizeof header);
    if (available > RING_SIZE || header.size > LARGEST_MESSAGE ||
        sizeof header + header.size > available) {
        error_set(error, ERROR_BAD_REQUEST, "the connection's shared memory was overwritten");
        return SCAN_REFUSED;
    }
    if (header.sent_by_socket > shortcut->received_by_socket) {
        return SCAN_INCOMPLETE;
    }
    *frame = (Buffer){0};
    char *room = buffer_extend(frame, header.size);
    if (room) {
        copy_out(shortcut->in, shortcut->read + sizeof header, room, header.size);
    }
    shortcut->read += sizeof header + header.size;
    atomic_store_explicit(&shortcut->in->read, shortcut->read, memory_order_release);
    return SCAN_COMPLETE;
}
