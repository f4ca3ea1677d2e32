/* Only the scatter among peers counts, never what they share. So a regression in every copy of a
 * layer, or in everything, does not widen the intervals that are to find it. */
#include "analyzer/diff/peers.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#define LEAST_PEERS 8
#define MOST_PEERS 32
#define ASSUMED_SPREAD 0.01 /* with too few peers */

typedef VECTOR(struct entry *) entry_refs;

static int size_compare(const void *left, const void *right)
{
    const struct entry *a = *(struct entry *const *)left, *b = *(struct entry *const *)right;
    const double *of_a = a->contrast.values, *of_b = b->contrast.values;
    return of_a[SIDE_A] != of_b[SIDE_A] ? COMPARE(of_a[SIDE_A], of_b[SIDE_A]) : COMPARE(a, b);
}

static int fold_compare(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)(*(struct entry *const *)left)->fold;
    uintptr_t b = (uintptr_t)(*(struct entry *const *)right)->fold;
    return a != b ? COMPARE(a, b) : size_compare(left, right);
}

/* Of the entries nearest to one, in a list that is in order of size. */
static double window_spread(struct entry *const *entries, size_t count, size_t at)
{
    double shifts[MOST_PEERS];
    size_t width = MIN(count, MOST_PEERS), first = MIN(at - MIN(at, width / 2), count - width);
    for (size_t i = 0; i < width; i++)
        shifts[i] = entries[first + i]->contrast.shift;
    return spread_of(shifts, width);
}

static void spreads_set(struct entry *const *entries, size_t count)
{
    for (size_t i = 0; count >= LEAST_PEERS && i < count; i++)
        entries[i]->spread = window_spread(entries, count, i);
}

void peers_set_spreads(entry_list *entries)
{
    entry_refs refs = {0};
    VECTOR_EACH (entry, *entries) {
        entry->spread = ASSUMED_SPREAD;
        if (!isnan(entry->contrast.shift))
            *VECTOR_PUSH(refs) = entry;
    }
    VECTOR_SORT(refs, size_compare);
    spreads_set(refs.items, refs.count);
    VECTOR_SORT(refs, fold_compare);
    for (size_t first = 0, end = 0; first < refs.count; first = end) {
        while (end < refs.count && refs.items[end]->fold == refs.items[first]->fold)
            end++;
        if (refs.items[first]->fold)
            spreads_set(refs.items + first, end - first);
    }
    free(refs.items);
}
