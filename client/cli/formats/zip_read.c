/* The offsets within records are those of PKWARE's APPNOTE.TXT, section 4.3. */
#include "client/cli/formats/zip.h"

#define LOCAL_HEADER_SIZE 30
#define ENTRY_SIZE 46
#define END_SIZE 22
#define END_64_SIZE 56
#define LOCATOR_SIZE 20
#define LARGEST_DIRECTORY (256 * MIB)
#define ENCRYPTED_FLAG 1

static uint64_t number_at(const char *record, size_t offset, size_t size)
{
    uint64_t number = 0;
    memcpy(&number, record + offset, size);
    return number;
}

static bool refuse_archive(Source *archive)
{
    return archive->error->code
               ? false
               : FAIL(archive->error, ERROR_BAD_ARGUMENT, "the archive is damaged or cut short");
}

static bool read_record(Source *archive, uint64_t offset, const char *signature, char *record,
                        size_t size)
{
    return source_read_at(archive, offset, record, size) == size &&
           memcmp(record, signature, strlen(signature)) == 0;
}

/* A comment may follow the last record. */
static bool find_end(Source *archive, uint64_t *offset, char record[END_SIZE])
{
    char tail[END_SIZE + UINT16_MAX];
    size_t size = smaller(archive->size, sizeof tail);
    if (!read_record(archive, archive->size - size, "", tail, size)) {
        return false;
    }
    for (size_t back = END_SIZE; back <= size; back++) {
        memcpy(record, tail + size - back, END_SIZE);
        if (text_starts_with((Text){record, END_SIZE}, ZIP_END) &&
            number_at(record, 20, 2) <= back - END_SIZE) {
            *offset = archive->size - back;
            return true;
        }
    }
    return false;
}

bool zip_read_directory(Source *archive, Buffer *directory)
{
    char end[END_64_SIZE];
    char locator[LOCATOR_SIZE];
    uint64_t end_offset;
    if (!source_allow_jumps(archive) || !find_end(archive, &end_offset, end)) {
        return refuse_archive(archive);
    }
    uint64_t size = number_at(end, 12, 4);
    uint64_t offset = number_at(end, 16, 4);
    if (end_offset >= LOCATOR_SIZE &&
        read_record(archive, end_offset - LOCATOR_SIZE, ZIP_END_LOCATOR, locator, LOCATOR_SIZE)) {
        if (!read_record(archive, number_at(locator, 8, 8), ZIP_END_64, end, END_64_SIZE)) {
            return refuse_archive(archive);
        }
        size = number_at(end, 40, 8);
        offset = number_at(end, 48, 8);
    }
    return (size <= smaller(archive->size, LARGEST_DIRECTORY) && buffer_extend(directory, size) &&
            read_record(archive, offset, "", directory->data, size)) ||
           refuse_archive(archive);
}

/* The field has just those of the three that did not fit in 32 bits. */
static void read_wide_numbers(Text field, ZipEntry *entry)
{
    uint64_t *numbers[] = {&entry->size, &entry->packed_size, &entry->offset};
    for (size_t index = 0; index < COUNT_OF(numbers) && field.size >= 8; index++) {
        if (*numbers[index] == UINT32_MAX) {
            *numbers[index] = number_at(field.data, 0, 8);
            field = text_from(field, 8);
        }
    }
}

bool zip_next_entry(Source *archive, Text *directory, ZipEntry *entry)
{
    const char *record = directory->data;
    if (directory->size < ENTRY_SIZE || !text_starts_with(*directory, ZIP_DIRECTORY_ENTRY)) {
        return directory->size > 0 && refuse_archive(archive);
    }
    size_t name_size = number_at(record, 28, 2);
    size_t extra_size = number_at(record, 30, 2);
    size_t whole_size = ENTRY_SIZE + name_size + extra_size + number_at(record, 32, 2);
    if (whole_size > directory->size) {
        return refuse_archive(archive);
    }
    *entry = (ZipEntry){.name = {record + ENTRY_SIZE, name_size},
                        .flags = number_at(record, 8, 2),
                        .method = number_at(record, 10, 2),
                        .checksum = number_at(record, 16, 4),
                        .packed_size = number_at(record, 20, 4),
                        .size = number_at(record, 24, 4),
                        .offset = number_at(record, 42, 4)};
    for (Text extra = {record + ENTRY_SIZE + name_size, extra_size}; extra.size >= 4;) {
        Text field = {extra.data + 4, smaller(number_at(extra.data, 2, 2), extra.size - 4)};
        if (number_at(extra.data, 0, 2) == ZIP_EXTRA_64) {
            read_wide_numbers(field, entry);
        }
        extra = text_from(extra, 4 + field.size);
    }
    *directory = text_from(*directory, whole_size);
    return true;
}

static size_t take_packed(ZipMember *member, void *target, size_t size)
{
    size_t count = source_read_at(member->archive, member->next, target,
                                  smaller(smaller(size, GIB), member->end - member->next));
    member->next += count;
    return count;
}

/* Nothing only at the end, or with the error set. */
static size_t take_inflated(ZipMember *member, char *target, size_t size)
{
    z_stream *inflater = &member->inflater;
    inflater->next_out = (Bytef *)target;
    inflater->avail_out = (uInt)smaller(size, GIB);
    int status = Z_OK;
    while (status == Z_OK && inflater->avail_out > 0) {
        if (inflater->avail_in == 0) {
            inflater->next_in = member->packed;
            inflater->avail_in = (uInt)take_packed(member, member->packed, sizeof member->packed);
        }
        status = inflate(inflater, Z_NO_FLUSH);
    }
    return status == Z_OK || status == Z_STREAM_END || refuse_archive(member->archive)
               ? (size_t)((char *)inflater->next_out - target)
               : 0;
}

static size_t pull_from_member(Source *source, char *target, size_t size)
{
    ZipMember *member = source->context;
    size_t done = 0;
    for (size_t count = 1; done < size && count > 0; done += count) {
        count = member->entry.method == Z_DEFLATED
                    ? take_inflated(member, target + done, size - done)
                    : take_packed(member, target + done, size - done);
        member->checksum = crc32(member->checksum, (const Bytef *)target + done, (uInt)count);
    }
    if (done < size && member->checksum != member->entry.checksum && !source->error->code) {
        error_set(source->error, ERROR_BAD_ARGUMENT, "it is damaged: its checksum is wrong");
    }
    return done;
}

bool zip_open_member(ZipMember *member, Source *archive, const ZipEntry *entry)
{
    char header[LOCAL_HEADER_SIZE];
    *member = (ZipMember){{pull_from_member, member, -1, entry->size, .count = archive->count,
                           .error = archive->error},
                          archive,
                          *entry};
    if ((entry->flags & ENCRYPTED_FLAG) || (entry->method != 0 && entry->method != Z_DEFLATED)) {
        return FAIL(archive->error, ERROR_BAD_ARGUMENT,
                    "it is encrypted, or compressed with something other than deflate");
    }
    if (!read_record(archive, entry->offset, ZIP_LOCAL_HEADER, header, sizeof header) ||
        entry->packed_size > archive->size) {
        return refuse_archive(archive);
    }
    member->next =
        entry->offset + sizeof header + number_at(header, 26, 2) + number_at(header, 28, 2);
    member->end = member->next + entry->packed_size;
    return inflateInit2(&member->inflater, -MAX_WBITS) == Z_OK ||
           FAIL(archive->error, ERROR_OUT_OF_MEMORY, "out of memory");
}

void zip_close_member(ZipMember *member)
{
    inflateEnd(&member->inflater);
    source_close(&member->source);
}
