#include "client/cli/formats/npz.h"

#include "client/cli/formats/zip.h"

#define EXTENSION ".npy"
#define NAMES_SHOWN 20

/* Takes the extension off. The Finder adds a file of attributes for each that it packs. */
static bool is_array(Text *name)
{
    size_t stem = name->size - smaller(name->size, strlen(EXTENSION));
    bool has_extension = text_is(text_from(*name, stem), EXTENSION);
    name->size = stem;
    return has_extension && !text_starts_with(*name, "__MACOSX/");
}

static bool refuse_choice(Reading *reading, size_t arrays, const Buffer *names)
{
    const char *more = arrays > NAMES_SHOWN ? " and more" : "";
    if (arrays == 0) {
        return REFUSE(reading, "it is a zip archive without any .npy file; if it is a "
                               "spreadsheet, save it as CSV");
    }
    if (reading->member.size > 0) {
        return REFUSE(reading, "it has no array '%.*s', but %s%s", TEXT_ARGS(reading->member),
                      buffer_text(names), more);
    }
    return REFUSE(reading, "say which array is meant, as in FILE.npz:NAME; it has %s%s",
                  buffer_text(names), more);
}

/* Of two with one name the later counts, as in NumPy. */
static bool choose_member(Reading *reading, Source *archive, Text directory, ZipEntry *chosen)
{
    Text wanted = reading->member.size > 0 ? reading->member : reading->parameter;
    bool is_found = false;
    size_t arrays = 0;
    Buffer names = {0};
    for (ZipEntry entry; zip_next_entry(archive, &directory, &entry);) {
        if (!is_array(&entry.name)) {
            continue;
        }
        bool matches = wanted.size > 0 && text_equal(wanted, entry.name);
        *chosen = matches || arrays == 0 ? entry : *chosen;
        is_found |= matches;
        if (arrays++ < NAMES_SHOWN) {
            buffer_printf(&names, "%s'%.*s'", arrays > 1 ? ", " : "", TEXT_ARGS(entry.name));
        }
    }
    is_found = is_found || (arrays == 1 && reading->member.size == 0) ||
               refuse_choice(reading, arrays, &names);
    buffer_free(&names);
    return is_found && !reading->error->code;
}

static bool read_member(Reading *reading, Source *archive, const ZipEntry *entry)
{
    ZipMember member;
    bool is_read = zip_open_member(&member, archive, entry) && npy_read(reading, &member.source);
    zip_close_member(&member);
    if (!is_read) {
        error_prefix(reading->error, "array '%.*s': ", TEXT_ARGS(entry->name));
    }
    return is_read;
}

bool npz_read(Reading *reading, Source *source)
{
    Buffer directory = {0};
    ZipEntry entry = {0};
    bool is_read = zip_read_directory(source, &directory) &&
                   choose_member(reading, source, text_of_buffer(&directory), &entry) &&
                   read_member(reading, source, &entry);
    buffer_free(&directory);
    return is_read;
}

static bool write_to_member(void *writer, Text bytes)
{
    return zip_write(writer, bytes);
}

bool npz_write(Writing *writings, size_t count, FILE *stream)
{
    ZipWriter writer = {stream};
    bool sound = true;
    for (size_t index = 0; sound && index < count; index++) {
        Buffer name = {0};
        buffer_printf(&name, "%.*s" EXTENSION, TEXT_ARGS(writings[index].name));
        zip_begin_member(&writer, text_of_buffer(&name));
        sound = npy_write(&writings[index], write_to_member, &writer) && !name.failed;
        zip_end_member(&writer);
        buffer_free(&name);
    }
    return zip_finish(&writer) && sound;
}
