#include "client/cli/formats/source.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Of what has to be in memory as a whole. */
#define MOST_HELD (64 * GIB)

/* Fresh memory for a copy of a large text costs as much as parsing it. */
#define SMALLEST_MAPPED MIB

static bool refuse_reading(Error *error)
{
    return FAIL(error, ERROR_BAD_ARGUMENT, "cannot read it: %s", strerror(errno));
}

static size_t pull_from_descriptor(Source *source, char *target, size_t size)
{
    int descriptor = source->descriptor < 0 ? STDIN_FILENO : source->descriptor;
    size_t done = 0;
    while (done < size) {
        ssize_t count = read(descriptor, target + done, smaller(size - done, GIB));
        if (count > 0) {
            done += (size_t)count;
        } else if (count == 0 || errno != EINTR) {
            /* A terminal would wait for more after its end. */
            source->pull = NULL;
            (void)(count == 0 || refuse_reading(source->error));
            break;
        }
    }
    return done;
}

bool source_open(Source *source, const char *path, Error *error)
{
    *source = (Source){pull_from_descriptor, NULL, -1, SIZE_UNKNOWN, .error = error};
    if (strcmp(path, "-") == 0) {
        return true;
    }
    struct stat status;
    source->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (source->descriptor < 0 || fstat(source->descriptor, &status) != 0) {
        return refuse_reading(error);
    }
    if (S_ISREG(status.st_mode) && status.st_size > 0) {
        source->size = (uint64_t)status.st_size;
    }
    return true;
}

void source_close(Source *source)
{
    if (source->descriptor >= 0) {
        close(source->descriptor);
    }
    if (source->mapped.size > 0) {
        munmap((void *)source->mapped.data, source->mapped.size);
    }
    buffer_free(&source->held);
}

Text source_peek(Source *source, size_t size)
{
    Buffer *held = &source->held;
    while (source->pull && held->size < size && !source->error->code) {
        uint64_t expected = source->size < MOST_HELD ? source->size + 1 : 0;
        size_t before = held->size;
        size_t wanted = smaller(size - before, expected > before ? expected - before : 4 * MIB);
        char *room = before < MOST_HELD ? buffer_extend(held, wanted) : NULL;
        if (!room) {
            error_set(source->error, ERROR_LIMIT, "it does not fit in memory");
            break;
        }
        buffer_truncate(held, before + source->pull(source, room, wanted));
        if (held->size < before + wanted) {
            break;
        }
    }
    return (Text){buffer_text(held), smaller(held->size, size)};
}

Text source_whole(Source *source)
{
    if (source->descriptor >= 0 && source->size >= SMALLEST_MAPPED &&
        source->size != SIZE_UNKNOWN) {
        const char *data = mmap(NULL, source->size, PROT_READ, MAP_PRIVATE, source->descriptor, 0);
        source->mapped = (Text){data, data != MAP_FAILED ? source->size : 0};
    }
    return source->mapped.size > 0 ? source->mapped : source_peek(source, SIZE_MAX);
}

static size_t copy_held(const Source *source, uint64_t offset, void *target, size_t size)
{
    size_t count = offset < source->held.size ? smaller(size, source->held.size - offset) : 0;
    if (count > 0) {
        memcpy(target, source->held.data + offset, count);
    }
    return count;
}

static void count_up_to(const Source *source, uint64_t offset)
{
    if (source->count) {
        source->count(offset, source->size != SIZE_UNKNOWN ? source->size : 0);
    }
}

size_t source_read(Source *source, void *target, size_t size)
{
    size_t done = copy_held(source, source->position, target, size);
    if (done < size && source->pull) {
        done += source->pull(source, (char *)target + done, size - done);
    }
    source->position += done;
    count_up_to(source, source->position);
    return done;
}

bool source_allow_jumps(Source *source)
{
    if (source->size == SIZE_UNKNOWN) {
        source->size = source_peek(source, SIZE_MAX).size;
    }
    return !source->error->code;
}

size_t source_read_at(Source *source, uint64_t offset, void *target, size_t size)
{
    if (source->held.size >= source->size || offset >= source->size) {
        return copy_held(source, offset, target, size);
    }
    ssize_t count = pread(source->descriptor, target, size, (off_t)offset);
    return count >= 0 || refuse_reading(source->error) ? (size_t)count : 0;
}
