#include "tests/metal/standin/driver/messages.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Function runtime_function(const char *name)
{
    static void *library;
    if (!library) {
        library = dlopen(getenv("METALD_METAL_RUNTIME"), RTLD_NOW | RTLD_LOCAL);
    }
    void *address = library ? dlsym(library, name) : NULL;
    if (!address) {
        fprintf(stderr, "%s\n", dlerror());
        exit(EXIT_FAILURE);
    }
    Function function;
    memcpy((void *)&function, (const void *)&address, sizeof function);
    return function;
}

void *runtime_result(const char *name)
{
    return ((void *(*)(void))runtime_function(name))();
}

void *selector(const char *name, const char *types)
{
    return CALL(void *, "sel_registerTypedName", (const char *, const char *), name, types);
}

void tell(Id receiver, const char *name)
{
    ASK(void, receiver, name, "v@:");
}

Id object_of(Id receiver, const char *name)
{
    return ASK(Id, receiver, name, "@@:");
}

Natural number_of(Id receiver, const char *name)
{
    return ASK(Natural, receiver, name, "Q@:");
}

const char *string_of(Id receiver, const char *name)
{
    return ASK(const char *, object_of(receiver, name), "UTF8String", "*@:");
}

Id class_named(const char *name)
{
    return CALL(Id, "objc_getClass", (const char *), name);
}

Id item_at(Id array, Natural index)
{
    return SEND(Id, array, "objectAtIndex:", "@@:Q", (Natural), index);
}

Id string_from(const char *text)
{
    Id string = SEND(Id, object_of(class_named("NSString"), "alloc"),
                     "initWithBytes:length:encoding:", "@@:^vQQ", (const void *, Natural, Natural),
                     text, strlen(text), 4);
    return object_of(string, "autorelease");
}
