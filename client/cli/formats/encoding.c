#include "client/cli/formats/encoding.h"

#include <errno.h>
#include <iconv.h>

bool encoding_convert(Text text, const char *encoding, Buffer *out, Error *error)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "this system cannot read %s; save it as UTF-8",
                    encoding);
    }
    char *input = (char *)text.data;
    size_t room = 2 * text.size;
    char *output = buffer_extend(out, room);
    bool is_converted = output && iconv(converter, &input, &text.size, &output, &room) != SIZE_MAX;
    iconv_close(converter);
    if (!is_converted) {
        return FAIL(error, ERROR_BAD_ARGUMENT, "it cannot be read as %s: %s", encoding,
                    errno == ENOMEM ? "out of memory" : "it is damaged or cut short");
    }
    buffer_truncate(out, out->size - room);
    return true;
}

bool encoding_to_utf8(Text *text, Buffer *room, Error *error)
{
    static const struct {
        Text mark;
        const char *encoding;
    } marks[] = {{{"\xFF\xFE\0\0", 4}, "UTF-32LE"},
                 {{"\0\0\xFE\xFF", 4}, "UTF-32BE"},
                 {{"\xFF\xFE", 2}, "UTF-16LE"},
                 {{"\xFE\xFF", 2}, "UTF-16BE"}};

    for (size_t index = 0; index < COUNT_OF(marks); index++) {
        Text mark = marks[index].mark;
        if (text_equal((Text){text->data, smaller(text->size, mark.size)}, mark)) {
            if (!encoding_convert(*text, marks[index].encoding, room, error)) {
                return false;
            }
            *text = text_of_buffer(room);
            break;
        }
    }
    *text = text_without_byte_order_mark(*text);
    return true;
}
