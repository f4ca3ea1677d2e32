/* Calls nest, so whatever runs between two anchors of one block lies in the module that holds both.
 * The gap between two blocks is the tail of one and the head of the next. A head is what also comes
 * before the first block, and a tail what also follows the last. */
#include "analyzer/naming/sequence.h"

#include "traces/layers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MOST_SKIPPED 3 /* the last block may have launches of its own, to pick out rows */

struct span {
    size_t first, end;
};

struct anchor {
    size_t at;
    const char *layer;
    size_t block_length;
    uint64_t number;
};

typedef VECTOR(struct anchor) anchor_list;

static size_t span_length(struct span span)
{
    return span.end - span.first;
}

static bool items_match(const struct item *a, const struct item *b, bool by_stack)
{
    return a->symbol == b->symbol && (!by_stack || a->stack == b->stack);
}

static size_t ends_shared(const struct item *items, struct span a, struct span b, bool by_stack)
{
    size_t length = 0, most = MIN(span_length(a), span_length(b));
    while (length < most &&
           items_match(&items[a.end - length - 1], &items[b.end - length - 1], by_stack))
        length++;
    return length;
}

static size_t starts_shared(const struct item *items, struct span a, struct span b, bool by_stack)
{
    size_t length = 0, most = MIN(span_length(a), span_length(b));
    while (length < most &&
           items_match(&items[a.first + length], &items[b.first + length], by_stack))
        length++;
    return length;
}

/* Moves both on to where they agree again: for two launches, or to the end of the tail. */
static bool spans_resume(const struct item *items, struct span *tail, struct span *after)
{
    for (size_t skipped = 1; skipped <= 2UL * MOST_SKIPPED; skipped++) {
        for (size_t in_tail = 0; in_tail <= MIN(skipped, MOST_SKIPPED); in_tail++) {
            struct span a = {tail->first + in_tail, tail->end};
            struct span b = {after->first + skipped - in_tail, after->end};
            if (a.first >= a.end || b.first >= b.end ||
                starts_shared(items, a, b, false) < MIN(2, span_length(a) + in_tail))
                continue;
            *tail = a;
            *after = b;
            return true;
        }
    }
    return false;
}

/* Where the last block ends in what comes after its last anchor. */
static size_t tail_follow(const struct item *items, struct span tail, struct span after)
{
    do {
        size_t length = starts_shared(items, tail, after, false);
        tail.first += length;
        after.first += length;
    } while (span_length(tail) > 1 && spans_resume(items, &tail, &after));
    return after.first;
}

/* Stacks tell a block's last addition from that of the embeddings, but may differ where a call is
 * made for the first time. Failing them, a block is taken to have some tail. */
static size_t head_length(const struct item *items, struct span gap, struct span before,
                          struct span after)
{
    size_t length = span_length(gap), tail = starts_shared(items, gap, after, true);
    size_t head = ends_shared(items, gap, before, true);
    if (head + tail < length)
        head = MIN(ends_shared(items, gap, before, false), length - tail);
    return head == length && tail ? length - 1 : head;
}

static struct span span_before(const struct sequence *sequence, size_t at)
{
    struct span span = {at, at};
    while (span.first && !sequence->items.items[span.first - 1].layer)
        span.first--;
    return span;
}

static struct span span_after(const struct sequence *sequence, size_t at)
{
    struct span span = {at + 1, at + 1};
    while (span.end < sequence->items.count && !sequence->items.items[span.end].is_anchor)
        span.end++;
    return span;
}

static void block_fill(struct sequence *sequence, size_t first, size_t end,
                       const struct anchor *anchor)
{
    if (first < end)
        sequence_fill(sequence, first, end,
                      sequence_intern(sequence, anchor->layer, anchor->block_length));
}

static bool roles_match(const struct anchor *a, const struct anchor *b)
{
    return strcmp(a->layer + a->block_length, b->layer + b->block_length) == 0;
}

/* The anchors of one pass through a stack of blocks. */
static void stack_name(struct sequence *sequence, const struct anchor *first,
                       const struct anchor *last)
{
    const struct item *items = sequence->items.items;
    struct span before = span_before(sequence, first->at), after = span_after(sequence, last->at);
    struct span last_tail = {0};
    for (const struct anchor *a = first, *b = a + 1; a < last; a++, b++) {
        struct span gap = {a->at + 1, b->at};
        if (b->number == a->number + 1) {
            size_t head = head_length(items, gap, before, after);
            if (a->number == first->number)
                block_fill(sequence, first->at - head, first->at, first);
            block_fill(sequence, gap.end - head, gap.end, b);
            gap.end -= head;
            last_tail = gap;
            /* If the first block opens otherwise, it showed nothing of this one's head. */
            size_t tail =
                roles_match(first, b) ? span_length(gap) : starts_shared(items, gap, after, false);
            block_fill(sequence, gap.first, gap.first + tail, a);
        }
        if (span_length(gap))
            sequence_fill(
                sequence, gap.first, gap.end,
                sequence_intern(sequence, a->layer, layer_common_length(a->layer, b->layer)));
    }
    block_fill(sequence, after.first, tail_follow(items, last_tail, after), last);
}

static anchor_list anchors_in_blocks(const struct sequence *sequence)
{
    anchor_list anchors = {0};
    VECTOR_EACH (item, sequence->items) {
        size_t length = item->is_anchor ? layer_block_length(item->layer) : 0;
        if (length)
            *VECTOR_PUSH(anchors) =
                (struct anchor){(size_t)(item - sequence->items.items), item->layer, length,
                                layer_block_number(item->layer)};
    }
    return anchors;
}

static bool anchor_continues(const struct anchor *a, const struct anchor *b)
{
    return layers_share_stack(a->layer, b->layer) && b->number >= a->number;
}

bool gaps_name(struct sequence *sequence)
{
    anchor_list anchors = anchors_in_blocks(sequence);
    for (size_t first = 0, last = 0; first < anchors.count; first = ++last) {
        while (last + 1 < anchors.count &&
               anchor_continues(&anchors.items[last], &anchors.items[last + 1]))
            last++;
        stack_name(sequence, &anchors.items[first], &anchors.items[last]);
    }
    free(anchors.items);
    return anchors.count;
}
