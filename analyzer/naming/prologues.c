/* A norm that is written as several small kernels shows its weight only in the last. The others are
 * known by coming before that kernel everywhere, and from the same depth of calls. */
#include "analyzer/naming/sequence.h"

#include "traces/layers.h"

#include <stdlib.h>
#include <string.h>

/* With fewer, what comes before them all may only be what they have in common, such as a rope
 * before the norms of queries and keys. */
#define LEAST_ROLES 3

/* The uses of one kernel with a weight. */
struct users {
    uint32_t symbol;
    size_t first, length;
    const char *roles[LEAST_ROLES];
    size_t role_count;
};

typedef VECTOR(struct users) users_list;

static bool item_ends_norm(const struct item *item)
{
    return item->is_anchor && item->scales_vector;
}

static struct users *users_of(users_list *all, const struct item *items, size_t at)
{
    VECTOR_EACH (users, *all)
        if (users->symbol == items[at].symbol)
            return users;
    struct users *users = VECTOR_PUSH(*all);
    *users = (struct users){items[at].symbol, .first = at, .length = at};
    return users;
}

/* A role is a layer's name within its block. */
static void role_add(struct users *users, const char *layer)
{
    const char *role = layer + layer_block_length(layer);
    for (size_t i = 0; i < users->role_count; i++)
        if (strcmp(users->roles[i], role) == 0)
            return;
    if (users->role_count < LEAST_ROLES)
        users->roles[users->role_count++] = role;
}

static size_t lead_shared(const struct item *items, size_t one, size_t other, size_t most)
{
    size_t length = 0;
    for (; length < most && items[one].depth && items[other].depth; length++) {
        const struct item *a = &items[one - length - 1], *b = &items[other - length - 1];
        if (a->layer || b->layer || a->symbol != b->symbol ||
            a->depth - items[one].depth != b->depth - items[other].depth)
            break;
    }
    return length;
}

void prologues_name(struct sequence *sequence)
{
    const struct item *items = sequence->items.items;
    users_list all = {0};
    for (size_t i = 0; i < sequence->items.count; i++) {
        if (!item_ends_norm(&items[i]))
            continue;
        struct users *users = users_of(&all, items, i);
        role_add(users, items[i].layer);
        users->length = lead_shared(items, users->first, i, users->length);
    }
    for (size_t i = 0; i < sequence->items.count; i++) {
        const struct users *users = item_ends_norm(&items[i]) ? users_of(&all, items, i) : NULL;
        if (!users || users->role_count < LEAST_ROLES)
            continue;
        sequence_fill(sequence, i - users->length, i, items[i].layer);
        for (size_t k = i - users->length; k < i; k++)
            sequence->items.items[k].is_anchor = true;
    }
    free(all.items);
}
