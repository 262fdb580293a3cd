#include "daemon/support/symbols.h"

#include <dlfcn.h>
#include <string.h>

void *symbols_open(const char *const *paths, Error *error)
{
    for (const char *const *path = paths; *path; path++) {
        void *library = dlopen(*path, RTLD_NOW | RTLD_LOCAL);
        if (library) {
            error_clear(error);
            return library;
        }
        if (path == paths) {
            error_set(error, ERROR_NO_DEVICE, "%s", dlerror());
        }
    }
    return NULL;
}

bool symbols_load(void *library, const Symbol *symbols, size_t count, void *functions, Error *error)
{
    for (size_t index = 0; index < count; index++) {
        void *address = dlsym(library, symbols[index].name);
        if (!address) {
            return FAIL(error, ERROR_NO_DEVICE, "the library is too old: it lacks %s",
                        symbols[index].name);
        }
        memcpy((char *)functions + symbols[index].offset, &address, sizeof address);
    }
    return true;
}
