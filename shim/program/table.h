/* A hash table of structs whose first member is their uint64_t key. Zeroed, it is empty. Entries
 * stay where they are until they are removed. */
#ifndef KSHIM_SHIM_PROGRAM_TABLE_H
#define KSHIM_SHIM_PROGRAM_TABLE_H

#include "shim/driver/base.h"

#include <xxhash.h>

struct table {
    struct htab *slots;
};

void *table_find(const struct table *table, uint64_t key);

/* The key's entry, made of `size` zero bytes if it is new. Null when memory is short. */
void *table_get(struct table *table, uint64_t key, size_t size);

/* The same, but null for a new key once the table holds `limit` entries. */
void *table_get_within(struct table *table, uint64_t key, size_t size, size_t limit);

void table_each(const struct table *table, void (*visit)(void *entry, void *argument),
                void *argument);
void table_remove(struct table *table, uint64_t key);
void table_clear(struct table *table);
size_t table_count(const struct table *table);

static inline uint64_t key_join(uint64_t key, uint64_t more)
{
    return XXH3_64bits_withSeed(&more, sizeof more, key);
}

/* An index of that many bits, for keys that differ little, as addresses do. */
static inline size_t key_spread(uint64_t key, unsigned bits)
{
    return key * 0x9e3779b97f4a7c15ULL >> (64 - bits);
}

uint64_t key_of_text(const char *text);

#endif
