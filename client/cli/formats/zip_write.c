/* Always zip64, and with each member's size and checksum after it, so that there is one way for
 * every size and for pipes. The records are those of PKWARE's APPNOTE.TXT, section 4.3. */
#include "client/cli/formats/zip.h"

#define DESCRIPTOR "PK\7\10"
#define VERSION_WITH_ZIP64 45
#define HAS_DESCRIPTOR_FLAG (1 << 3)
#define UTF8_NAME_FLAG (1 << 11)

/* 1 January 1980, so that the same arrays give the same file. */
#define FIRST_DATE (1 << 5 | 1)

static void add(Buffer *record, uint64_t number, size_t size)
{
    buffer_append(record, &number, size);
}

/* Frees the record. */
static void put(ZipWriter *writer, Buffer *record)
{
    writer->position += fwrite(buffer_text(record), 1, record->size, writer->stream);
    bool has_failed = record->failed;
    buffer_free(record);
    writer->directory.failed |= has_failed;
}

/* What the header before a member and its entry in the directory have in common. */
static void add_facts(Buffer *record, const ZipEntry *entry, size_t wide_numbers)
{
    add(record, VERSION_WITH_ZIP64, 2);
    add(record, HAS_DESCRIPTOR_FLAG | UTF8_NAME_FLAG, 2);
    add(record, 0, 4); /* stored, at midnight */
    add(record, FIRST_DATE, 2);
    add(record, entry->checksum, 4);
    add(record, UINT64_MAX, 8); /* both sizes are in the extra field */
    add(record, entry->name.size, 2);
    add(record, 4 + 8 * wide_numbers, 2);
}

static void add_name_and_extra(Buffer *record, const ZipEntry *entry, size_t wide_numbers)
{
    const uint64_t numbers[] = {entry->size, entry->size, entry->offset};
    buffer_append(record, entry->name.data, entry->name.size);
    add(record, ZIP_EXTRA_64, 2);
    add(record, 8 * wide_numbers, 2);
    buffer_append(record, numbers, 8 * wide_numbers);
}

void zip_begin_member(ZipWriter *writer, Text name)
{
    Buffer header = {0};
    writer->entry = (ZipEntry){name, .offset = writer->position};
    buffer_append_text(&header, ZIP_LOCAL_HEADER);
    add_facts(&header, &writer->entry, 2);
    add_name_and_extra(&header, &writer->entry, 2);
    put(writer, &header);
}

bool zip_write(ZipWriter *writer, Text bytes)
{
    writer->entry.checksum = crc32_z(writer->entry.checksum, (const Bytef *)bytes.data, bytes.size);
    writer->entry.size += bytes.size;
    writer->position += bytes.size;
    return fwrite(bytes.data, 1, bytes.size, writer->stream) == bytes.size;
}

void zip_end_member(ZipWriter *writer)
{
    const ZipEntry *entry = &writer->entry;
    Buffer descriptor = {0};
    buffer_append_text(&descriptor, DESCRIPTOR);
    add(&descriptor, entry->checksum, 4);
    add(&descriptor, entry->size, 8);
    add(&descriptor, entry->size, 8);
    put(writer, &descriptor);

    Buffer *directory = &writer->directory;
    buffer_append_text(directory, ZIP_DIRECTORY_ENTRY);
    add(directory, VERSION_WITH_ZIP64, 2);
    add_facts(directory, entry, 3);
    add(directory, 0, 6);          /* no comment, the only disk, not text */
    add(directory, 0, 4);          /* no attributes */
    add(directory, UINT32_MAX, 4); /* the offset is in the extra field */
    add_name_and_extra(directory, entry, 3);
    writer->count++;
}

bool zip_finish(ZipWriter *writer)
{
    const uint64_t rest_of_end_64 = 44;
    Buffer *out = &writer->directory;
    uint64_t size = out->size;
    buffer_append_text(out, ZIP_END_64);
    add(out, rest_of_end_64, 8);
    add(out, VERSION_WITH_ZIP64, 2);
    add(out, VERSION_WITH_ZIP64, 2);
    add(out, 0, 8); /* the only disk */
    add(out, writer->count, 8);
    add(out, writer->count, 8);
    add(out, size, 8);
    add(out, writer->position, 8);

    buffer_append_text(out, ZIP_END_LOCATOR);
    add(out, 0, 4);
    add(out, writer->position + size, 8);
    add(out, 1, 4); /* disks */

    buffer_append_text(out, ZIP_END);
    add(out, 0, 4);
    add(out, writer->count, 2);
    add(out, writer->count, 2);
    add(out, size, 4);
    add(out, smaller(writer->position, UINT32_MAX), 4);
    add(out, 0, 2); /* no comment */
    put(writer, out);
    return !out->failed;
}
