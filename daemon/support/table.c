#include "daemon/support/table.h"

#include "daemon/support/memory.h"

#include <xxhash.h>

static size_t home_of(const Table *table, uint64_t key)
{
    return XXH3_64bits(&key, sizeof key) & (table->capacity - 1);
}

static size_t after(const Table *table, size_t index)
{
    return (index + 1) & (table->capacity - 1);
}

/* The key's entry, or the free one where it would go. */
static TableEntry *find(const Table *table, uint64_t key)
{
    size_t index = home_of(table, key);
    while (table->entries[index].value && table->entries[index].key != key) {
        index = after(table, index);
    }
    return &table->entries[index];
}

void *table_get(const Table *table, uint64_t key)
{
    return table->count > 0 ? find(table, key)->value : NULL;
}

static void grow(Table *table)
{
    Table old = *table;
    table->capacity = larger(old.capacity * 2, 16);
    table->entries = allocate(table->capacity * sizeof(TableEntry));
    for (size_t index = 0; index < old.capacity; index++) {
        if (old.entries[index].value) {
            *find(table, old.entries[index].key) = old.entries[index];
        }
    }
    free(old.entries);
}

void table_put(Table *table, uint64_t key, void *value)
{
    if (table->count * 2 >= table->capacity) {
        grow(table);
    }
    TableEntry *entry = find(table, key);
    table->count += !entry->value;
    *entry = (TableEntry){key, value};
}

void *table_remove(Table *table, uint64_t key)
{
    void *value = table_get(table, key);
    if (!value) {
        return NULL;
    }
    size_t index = (size_t)(find(table, key) - table->entries);
    table->entries[index].value = NULL;
    table->count--;
    /* The entries behind the gap may have been pushed past it, so each finds its place anew. */
    for (index = after(table, index); table->entries[index].value; index = after(table, index)) {
        TableEntry moved = table->entries[index];
        table->entries[index].value = NULL;
        *find(table, moved.key) = moved;
    }
    return value;
}

void *table_next(const Table *table, size_t *cursor)
{
    while (*cursor < table->capacity) {
        void *value = table->entries[(*cursor)++].value;
        if (value) {
            return value;
        }
    }
    return NULL;
}

void table_free(Table *table)
{
    free(table->entries);
    *table = (Table){0};
}
