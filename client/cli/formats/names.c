#include "client/cli/formats/names.h"

static const struct {
    const char *name;
    FileFormat format;
} formats[] = {{"raw", FORMAT_RAW},   {"npy", FORMAT_NPY}, {"npz", FORMAT_NPZ}, {"png", FORMAT_PNG},
               {"json", FORMAT_JSON}, {"csv", FORMAT_CSV}, {"tsv", FORMAT_TSV}};

static FileFormat format_called(Text name)
{
    for (size_t index = 0; index < COUNT_OF(formats); index++) {
        if (text_is_in_any_case(name, formats[index].name)) {
            return formats[index].format;
        }
    }
    return FORMAT_UNKNOWN;
}

static bool take_hint(Text prefix, TableHints *hints)
{
    if (text_is_one_of(prefix, "decimal-point decimal-comma")) {
        hints->decimal_mark = text_is(prefix, "decimal-point") ? '.' : ',';
        return true;
    }
    if (text_is_one_of(prefix, "header no-header")) {
        hints->has_header = text_is(prefix, "header");
        hints->has_no_header = !hints->has_header;
        return true;
    }
    return false;
}

static bool take_prefix(FileName *name)
{
    Text prefix = {name->path, strcspn(name->path, ":")};
    if (name->path[prefix.size] != ':') {
        return false;
    }
    FileFormat format = take_hint(prefix, &name->hints) ? FORMAT_CSV : format_called(prefix);
    if (format) {
        name->format = format;
        name->path += prefix.size + 1;
    }
    return format != FORMAT_UNKNOWN;
}

FileName file_name_read(const char *word)
{
    FileName name = {word};
    while (take_prefix(&name)) {
    }
    const char *dot = strrchr(name.path, '.');
    FileFormat by_extension = dot ? format_called(text_of(dot + 1)) : FORMAT_UNKNOWN;
    /* Bytes pass unchecked, so that has to be asked for. */
    if (!name.format && by_extension != FORMAT_RAW) {
        name.format = by_extension;
    }
    return name;
}
