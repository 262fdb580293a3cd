#include "daemon/support/files.h"

#include "proto/base/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#ifdef __linux__
#include <sys/vfs.h>
#endif

static bool make_folders(const char *path)
{
    if (mkdir(path, 0700) == 0 || errno == EEXIST) {
        return true;
    }
    Path parent;
    if (errno != ENOENT || !path_format(&parent, "%s", path)) {
        return false;
    }
    path_to_folder(&parent);
    return strcmp(parent.text, path) != 0 && make_folders(parent.text) &&
           (mkdir(path, 0700) == 0 || errno == EEXIST);
}

bool files_make_private_folder(const char *path, Error *error)
{
    struct stat status;
    if (!make_folders(path) || stat(path, &status) != 0) {
        return FAIL(error, ERROR_SYSTEM, "cannot make the folder %s: %s", path, strerror(errno));
    }
    if (!S_ISDIR(status.st_mode)) {
        return FAIL(error, ERROR_SYSTEM, "%s is not a folder", path);
    }
    if (status.st_uid != geteuid() || (status.st_mode & S_ISVTX)) {
        return FAIL(
            error, ERROR_SYSTEM,
            "the folder %s belongs to another user or to everyone; metald needs one of its own",
            path);
    }
    if ((status.st_mode & 077) && chmod(path, 0700) != 0) {
        return FAIL(error, ERROR_SYSTEM, "cannot make %s private: %s", path, strerror(errno));
    }
    return true;
}

const char *files_temporary_folder(void)
{
    const char *folder = environment_value("TMPDIR");
    return folder && access(folder, W_OK) == 0 ? folder : "/tmp";
}

bool files_write_all(int descriptor, Text rest)
{
    while (rest.size > 0) {
        ssize_t count = write(descriptor, rest.data, smaller(rest.size, GIB));
        if (count < 0 && errno != EINTR) {
            return false;
        }
        rest = text_from(rest, count < 0 ? 0 : (size_t)count);
    }
    return true;
}

/* For a large file, finding out by writing would fill the disk at each try. */
bool files_have_room(int descriptor, uint64_t size)
{
    struct statvfs disk;
    bool is_full = size > 64 * KIB && fstatvfs(descriptor, &disk) == 0 && disk.f_blocks > 0 &&
                   (uint64_t)disk.f_bavail * disk.f_frsize < size;
    errno = is_full ? ENOSPC : errno;
    return !is_full;
}

bool files_would_fit(const char *folder, uint64_t size)
{
    Path probe;
    path_format(&probe, "%s/room-XXXXXX", folder);
    int descriptor = mkstemp(probe.text);
    if (descriptor < 0) {
        return false;
    }
    unlink(probe.text);
    bool fits = files_have_room(descriptor, size);
#ifdef __linux__
    /* Btrfs and quotas refuse room that is reported as free. */
    fits = fits && (fallocate(descriptor, 0, 0, (off_t)size) == 0 || errno == EOPNOTSUPP);
#endif
    int cause = errno;
    close(descriptor);
    errno = cause;
    return fits;
}

/* It is Linux that finds the room when a page is first changed, and not when it is written out. */
bool files_are_copied_on_write(const char *folder)
{
#ifdef __linux__
    const uint32_t btrfs = 0x9123683e;
    const uint32_t bcachefs = 0xca451a4e;
    struct statfs disk;
    return statfs(folder, &disk) == 0 &&
           ((uint32_t)disk.f_type == btrfs || (uint32_t)disk.f_type == bcachefs);
#else
    (void)folder;
    return false;
#endif
}

/* On macOS, fsync leaves the data in the drive's cache. Not every file system can do better. */
bool files_sync(int descriptor)
{
#ifdef F_FULLFSYNC
    if (fcntl(descriptor, F_FULLFSYNC) == 0) {
        return true;
    }
#endif
    return fsync(descriptor) == 0;
}

void files_sync_folder_of(const char *path)
{
    Path folder;
    path_format(&folder, "%s", path);
    path_to_folder(&folder);
    int descriptor = open(folder.text, O_RDONLY | O_CLOEXEC);
    if (descriptor >= 0) {
        files_sync(descriptor);
        close(descriptor);
    }
}

bool files_overwrite(const char *path, Text contents)
{
    int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    if (descriptor < 0) {
        return false;
    }
    bool written = files_write_all(descriptor, contents) &&
                   ftruncate(descriptor, (off_t)contents.size) == 0 && files_sync(descriptor);
    close(descriptor);
    return written;
}

bool files_write(const char *path, Text contents, bool durable, Error *error)
{
    return files_write_parts(path, &contents, 1, durable, error);
}

bool files_write_parts(const char *path, const Text *parts, size_t count, bool durable,
                       Error *error)
{
    Path temporary;
    path_format(&temporary, "%s.XXXXXX", path);
    int descriptor = mkostemp(temporary.text, O_CLOEXEC);
    bool written = descriptor >= 0;
    for (size_t index = 0; written && index < count; index++) {
        written = files_have_room(descriptor, parts[index].size) &&
                  files_write_all(descriptor, parts[index]);
    }
    written = written && (!durable || files_sync(descriptor)) && rename(temporary.text, path) == 0;
    if (!written) {
        error_set(error, ERROR_SYSTEM, "cannot write %s: %s", path, strerror(errno));
        unlink(temporary.text);
    } else if (durable) {
        files_sync_folder_of(path);
    }
    if (descriptor >= 0) {
        close(descriptor);
    }
    return written;
}

static uint64_t nanoseconds_of(struct timespec time)
{
    return (uint64_t)time.tv_sec * SECOND_NS + (uint64_t)time.tv_nsec;
}

FileStamp files_stamp(const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        return (FileStamp){0};
    }
#ifdef __APPLE__
    const struct timespec times[] = {status.st_mtimespec, status.st_ctimespec};
#else
    const struct timespec times[] = {status.st_mtim, status.st_ctim};
#endif
    return (FileStamp){status.st_ino, (uint64_t)status.st_size, nanoseconds_of(times[0]),
                       nanoseconds_of(times[1]), status.st_mode};
}
