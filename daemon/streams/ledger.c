#include "daemon/streams/ledger.h"

#include "daemon/support/files.h"
#include "daemon/support/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define KIND "stream"
#define VERSION 1

_Static_assert(sizeof(Ledger) == 10560, "the layout is a stored format");
_Static_assert(sizeof(Ledger) <= LARGEST_MAPPED_FILE, "it is copied to the stack");

Ledger *ledger_create(const char *path, const Ledger *contents, Error *error)
{
    Ledger whole = *contents;
    /* It changes in place, so it has no checksum. */
    EnvelopeText lines = envelope_text(KIND, VERSION, (Digest){0}, 0);
    memcpy(whole.heading, lines.text, strlen(lines.text));
    return files_write(path, (Text){(const char *)&whole, sizeof whole}, true, error)
               ? ledger_open(path, error)
               : NULL;
}

static bool is_sound(const Ledger *ledger)
{
    bool sound = ledger->name[0] && !ledger->name[NAME_SIZE - 1] &&
                 !ledger->device[NAME_SIZE - 1] && ledger->depth > 0 &&
                 ledger->consumed <= ledger->last;
    for (const Place *place = ledger->places; place < ledger->places + MOST_PLACES; place++) {
        sound &= !place->name[sizeof place->name - 1];
    }
    return sound;
}

Ledger *ledger_open(const char *path, Error *error)
{
    int descriptor = open(path, O_RDWR | O_CLOEXEC);
    if (descriptor < 0) {
        file_is_unreadable(path, error);
        return NULL;
    }
    char heading[sizeof(EnvelopeText)];
    ssize_t count = read(descriptor, heading, sizeof heading);
    if (envelope_read(&(Envelope){0}, (Text){heading, count > 0 ? (size_t)count : 0}, KIND, VERSION,
                      path, error) != FILE_SOUND) {
        close(descriptor);
        return NULL;
    }
    bool is_whole = lseek(descriptor, 0, SEEK_END) == sizeof(Ledger);
    Ledger *ledger = is_whole ? mapped_file_open(descriptor, sizeof *ledger) : NULL;
    if (is_whole && !ledger) {
        file_is_unreadable(path, error);
    } else if (!ledger || !is_sound(ledger)) {
        file_is_damaged(path, error);
        ledger_close(ledger);
        ledger = NULL;
    }
    close(descriptor);
    return ledger;
}

void ledger_sync(Ledger *ledger)
{
    msync(ledger, sizeof *ledger, MS_SYNC);
}

void ledger_close(Ledger *ledger)
{
    mapped_file_close(ledger);
}
