#include "daemon/support/mapped_file.h"

#include "daemon/support/files.h"
#include "daemon/support/memory.h"
#include "proto/base/list.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct MappedFile {
    ListNode node;
    char *start;
    size_t size;
    bool is_detached;
} MappedFile;

/* The handler may take the lock, since no mapping is touched while it is held. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static List files;
static uv_async_t *watcher;
static struct sigaction usual_action;

static MappedFile *file_at(const void *address)
{
    MappedFile *found = NULL;
    pthread_mutex_lock(&lock);
    for (ListNode *node = files.first; node && !found; node = node->next) {
        MappedFile *file = LIST_ITEM(node, MappedFile, node);
        found = (uintptr_t)address - (uintptr_t)file->start < file->size ? file : NULL;
    }
    pthread_mutex_unlock(&lock);
    return found;
}

static bool map_over(const MappedFile *file, int flags, int descriptor)
{
    return mmap(file->start, file->size, PROT_READ | PROT_WRITE, MAP_FIXED | flags, descriptor,
                0) != MAP_FAILED;
}

static bool detach(MappedFile *file)
{
    char contents[LARGEST_MAPPED_FILE];
    memcpy(contents, file->start, file->size);
    file->is_detached = map_over(file, MAP_PRIVATE | MAP_ANON, -1);
    if (file->is_detached) {
        memcpy(file->start, contents, file->size);
    }
    return file->is_detached;
}

static void on_bus_error(int signal_number, siginfo_t *details, void *context)
{
    (void)context;
    int interrupted_errno = errno;
    MappedFile *file = details->si_code == BUS_ADRERR ? file_at(details->si_addr) : NULL;
    if (!file || !detach(file)) {
        sigaction(signal_number, &usual_action, NULL);
        raise(signal_number);
    } else if (watcher) {
        uv_async_send(watcher);
    }
    errno = interrupted_errno;
}

static void install_handler(void)
{
    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};
    sigaction(SIGBUS, &action, &usual_action);
}

void mapped_files_watch(uv_async_t *on_detached)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    watcher = on_detached;
    pthread_once(&once, install_handler);
}

void *mapped_file_open(int descriptor, size_t size)
{
    char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (start == MAP_FAILED) {
        return NULL;
    }
    MappedFile *file = NEW(MappedFile);
    *file = (MappedFile){.start = start, .size = size};
    pthread_mutex_lock(&lock);
    list_append(&files, &file->node);
    pthread_mutex_unlock(&lock);
    return start;
}

void mapped_file_close(void *start)
{
    MappedFile *file = file_at(start);
    if (file) {
        pthread_mutex_lock(&lock);
        list_remove(&files, &file->node);
        pthread_mutex_unlock(&lock);
        munmap(start, file->size);
        free(file);
    }
}

bool mapped_file_write_back(void *start, const char *path)
{
    MappedFile *file = file_at(start);
    if (!file || !file->is_detached) {
        return true;
    }
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0) {
        return false;
    }
    file->is_detached = !files_write_all(descriptor, (Text){start, file->size}) ||
                        !map_over(file, MAP_SHARED, descriptor);
    int cause = errno;
    close(descriptor);
    errno = cause;
    return !file->is_detached;
}
