#include "daemon/jobs/names.h"

#include "daemon/jobs/engine.h"
#include "daemon/support/memory.h"

#define LONGEST_NAME 200

bool names_check(Text name, Error *error)
{
    bool is_sound = name.size > 0 && name.size <= LONGEST_NAME;
    for (Text rest = name; is_sound && rest.size > 0;
         rest = text_from(rest, text_character_size(rest))) {
        is_sound = text_character_size(rest) > 0 && !text_starts_with_control(rest) &&
                   !strchr("@[]", rest.data[0]);
    }
    return is_sound ||
           FAIL(
               error, ERROR_BAD_ARGUMENT,
               "an array's name is 1 to %d bytes of printable UTF-8 without @, [ and ], not '%.*s'",
               LONGEST_NAME, TEXT_ARGS(((Text){name.data, smaller(name.size, LONGEST_NAME)})));
}

static uint64_t key_of(Text name)
{
    return digest_of(name).low;
}

static NamedArray *find_entry(const Engine *engine, Text name)
{
    NamedArray *entry = table_get(&engine->names, key_of(name));
    return entry && text_is(name, entry->name) ? entry : NULL;
}

static void free_entry(NamedArray *entry)
{
    if (entry) {
        array_release(entry->array);
        free(entry->name);
    }
    free(entry);
}

Array *names_find(const Engine *engine, Text name, Error *error)
{
    const NamedArray *entry = find_entry(engine, name);
    if (!entry && names_check(name, error)) {
        error_set(error, ERROR_BAD_ARGUMENT,
                  "there is no array named '%.*s'; 'metalctl arrays' lists those that there are",
                  TEXT_ARGS(name));
    }
    return entry ? entry->array : NULL;
}

bool names_remove(Engine *engine, Text name, Error *error)
{
    if (!names_find(engine, name, error)) {
        return false;
    }
    free_entry(table_remove(&engine->names, key_of(name)));
    return true;
}

void names_give(Engine *engine, Text name, Array *promised)
{
    NamedArray *entry = find_entry(engine, name);
    if (!entry) {
        entry = NEW(NamedArray);
        entry->name = copy_text(name);
        table_put(&engine->names, key_of(name), entry);
    }
    promised->is_named = true;
    promised->is_pending = true;
    promised->replaced = entry->array;
    entry->array = array_retain(promised);
}

void names_settle(Engine *engine, Text name, Array *promised)
{
    promised->is_pending = false;
    if (promised->state != ARRAY_FORSAKEN) {
        array_release(promised->replaced);
        promised->replaced = NULL;
        return;
    }
    NamedArray *entry = find_entry(engine, name);
    while (entry && entry->array && entry->array->state == ARRAY_FORSAKEN) {
        Array *forsaken = entry->array;
        entry->array = forsaken->replaced;
        forsaken->replaced = NULL;
        array_release(forsaken);
    }
    if (entry && !entry->array) {
        free_entry(table_remove(&engine->names, key_of(name)));
    }
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const NamedArray *)left)->name, ((const NamedArray *)right)->name);
}

NamedArray *names_list(const Engine *engine, size_t *count)
{
    NamedArray *list = allocate(engine->names.count * sizeof *list);
    size_t cursor = 0;
    *count = 0;
    for (const NamedArray *entry; (entry = table_next(&engine->names, &cursor));) {
        list[(*count)++] = *entry;
    }
    qsort(list, *count, sizeof *list, by_name);
    return list;
}

void names_free(Engine *engine)
{
    size_t cursor = 0;
    for (NamedArray *entry; (entry = table_next(&engine->names, &cursor));) {
        free_entry(entry);
    }
    table_free(&engine->names);
}
