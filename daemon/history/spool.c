#include "daemon/history/spool.h"

#include "daemon/support/digest.h"
#include "daemon/support/files.h"
#include "daemon/support/memory.h"
#include "proto/paths.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define FORMAT_NAME "metald spool "
#define FORMAT_VERSION 1

static const char *const suffixes[] = {[SPOOL_JOB] = ".job", [SPOOL_RESULT] = ".result"};

static Path path_of(const char *folder, uint64_t number, const char *suffix)
{
    Path path;
    path_format(&path, "%s/%" PRIu64 "%s", folder, number, suffix);
    return path;
}

static DigestText checksum_of(Text head, Text body)
{
    return digest_text(digest_extend(digest_of(head), body));
}

bool spool_write(const char *folder, uint64_t number, SpoolKind kind, Text head, Text body,
                 Error *error)
{
    char lines[128];
    snprintf(lines, sizeof lines, FORMAT_NAME "%d\n%s %zu\n", FORMAT_VERSION,
             checksum_of(head, body).text, head.size);
    bool is_written = files_make_private_folder(folder, error) &&
                      files_write_parts(path_of(folder, number, suffixes[kind]).text,
                                        (Text[]){text_of(lines), head, body}, 3, true, error);
    if (is_written && kind == SPOOL_RESULT) {
        spool_remove_job(folder, number);
    }
    return is_written;
}

static bool split(Text rest, SpoolFile *file)
{
    Text line;
    uint64_t head_size;
    size_t space = text_next_line(&rest, &line) ? text_find(line, " ") : SIZE_MAX;
    if (space == SIZE_MAX || !text_to_uint(text_from(line, space + 1), &head_size) ||
        head_size > rest.size) {
        return false;
    }
    file->head = (Text){rest.data, head_size};
    file->body = text_from(rest, head_size);
    return text_is((Text){line.data, space}, checksum_of(file->head, file->body).text);
}

SpoolReading spool_read(const char *folder, uint64_t number, SpoolKind kind, SpoolFile *file,
                        Error *error)
{
    Path path = path_of(folder, number, suffixes[kind]);
    *file = (SpoolFile){0};
    if (!buffer_read_file(&file->contents, path.text, INT64_MAX)) {
        if (errno == ENOENT) {
            return SPOOL_MISSING;
        }
        error_set(error, ERROR_SYSTEM, "cannot read %s: %s", path.text, strerror(errno));
        return SPOOL_UNREADABLE;
    }
    Text rest = text_of_buffer(&file->contents);
    Text line;
    uint64_t version = 0;
    if (text_next_line(&rest, &line) && text_starts_with(line, FORMAT_NAME) &&
        text_to_uint(text_from(line, strlen(FORMAT_NAME)), &version) && version > FORMAT_VERSION) {
        error_set(error, ERROR_SYSTEM, "a later metald wrote %s", path.text);
        return SPOOL_UNREADABLE;
    }
    if (version != FORMAT_VERSION || !split(rest, file)) {
        error_set(error, ERROR_SYSTEM, "%s is damaged", path.text);
        return SPOOL_DAMAGED;
    }
    return SPOOL_SOUND;
}

void spool_remove_job(const char *folder, uint64_t number)
{
    unlink(path_of(folder, number, suffixes[SPOOL_JOB]).text);
}

void spool_set_aside(const char *folder, uint64_t number)
{
    rename(path_of(folder, number, suffixes[SPOOL_JOB]).text,
           path_of(folder, number, ".damaged").text);
}

/* Gives the next file whose name starts with a number, and the rest of its name. */
static const char *next_file(DIR *listing, uint64_t *number)
{
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        Text digits = {entry->d_name, strspn(entry->d_name, "0123456789")};
        if (text_to_uint(digits, number) && *number < INT64_MAX / 2) {
            return entry->d_name + digits.size;
        }
    }
    return NULL;
}

static int by_number(const void *left, const void *right)
{
    return (*(const uint64_t *)left > *(const uint64_t *)right) -
           (*(const uint64_t *)left < *(const uint64_t *)right);
}

uint64_t *spool_list_jobs(const char *folder, size_t *count, uint64_t *highest)
{
    DIR *listing = opendir(folder);
    uint64_t *numbers = NULL;
    uint64_t number;
    *count = 0;
    *highest = 0;
    for (const char *suffix; (suffix = next_file(listing, &number));) {
        bool is_job = strcmp(suffix, suffixes[SPOOL_JOB]) == 0;
        bool is_half_written = text_starts_with(text_of(suffix), ".job.") ||
                               text_starts_with(text_of(suffix), ".result.");
        *highest = larger(*highest, number);
        if (is_half_written ||
            (is_job && access(path_of(folder, number, suffixes[SPOOL_RESULT]).text, F_OK) == 0)) {
            unlink(path_of(folder, number, suffix).text);
        } else if (is_job) {
            *APPEND(numbers, *count) = number;
        }
    }
    if (listing) {
        closedir(listing);
    }
    if (numbers) {
        qsort(numbers, *count, sizeof *numbers, by_number);
    }
    return numbers;
}

double spool_expire(const char *folder, double seconds)
{
    DIR *listing = opendir(folder);
    double now = (double)clock_ns(CLOCK_REALTIME) / (double)SECOND_NS;
    double soonest = 0;
    uint64_t number;
    for (const char *suffix; (suffix = next_file(listing, &number));) {
        Path path = path_of(folder, number, suffix);
        FileStamp stamp = files_stamp(path.text);
        double left = (double)stamp.modified_ns / (double)SECOND_NS + seconds - now;
        if (strcmp(suffix, suffixes[SPOOL_RESULT]) != 0 || stamp.changed_ns == 0) {
            continue;
        }
        if (left <= 0) {
            unlink(path.text);
        } else if (soonest == 0 || left < soonest) {
            soonest = left;
        }
    }
    if (listing) {
        closedir(listing);
    }
    return soonest;
}
