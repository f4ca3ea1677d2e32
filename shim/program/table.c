#include "shim/program/table.h"

#include <libiberty/hashtab.h>
#include <stdlib.h>
#include <string.h>

static hashval_t entry_hash(const void *entry)
{
    return (hashval_t)key_spread(*(const uint64_t *)entry, 32);
}

static int entry_equal(const void *one, const void *other)
{
    return *(const uint64_t *)one == *(const uint64_t *)other;
}

void *table_find(const struct table *table, uint64_t key)
{
    return table->slots ? htab_find(table->slots, &key) : NULL;
}

void *table_get(struct table *table, uint64_t key, size_t size)
{
    uint64_t *entry = table_find(table, key);
    if (entry)
        return entry;
    /* Given calloc, libiberty reports a lack of memory instead of exiting. */
    if (!table->slots)
        table->slots = htab_create_alloc(64, entry_hash, entry_equal, free, calloc, free);
    if (!table->slots || !(entry = calloc(1, size)))
        return NULL;
    *entry = key;
    void **slot = htab_find_slot(table->slots, entry, INSERT);
    if (!slot) {
        free(entry);
        return NULL;
    }
    return *slot = entry;
}

void *table_get_within(struct table *table, uint64_t key, size_t size, size_t limit)
{
    return table_count(table) < limit ? table_get(table, key, size) : table_find(table, key);
}

struct visit {
    void (*function)(void *entry, void *argument);
    void *argument;
};

static int slot_visit(void **slot, void *data)
{
    const struct visit *visit = data;
    visit->function(*slot, visit->argument);
    return 1;
}

void table_each(const struct table *table, void (*visit)(void *entry, void *argument),
                void *argument)
{
    if (table->slots)
        htab_traverse_noresize(table->slots, slot_visit, &(struct visit){visit, argument});
}

void table_remove(struct table *table, uint64_t key)
{
    if (table_find(table, key))
        htab_remove_elt(table->slots, &key);
}

void table_clear(struct table *table)
{
    if (table->slots)
        htab_delete(table->slots);
    table->slots = NULL;
}

size_t table_count(const struct table *table)
{
    return table->slots ? htab_elements(table->slots) : 0;
}

uint64_t key_of_text(const char *text)
{
    return XXH3_64bits(text, strlen(text));
}
