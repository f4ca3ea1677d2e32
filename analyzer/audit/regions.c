#include "analyzer/audit/regions.h"

#include "analyzer/audit/ordering.h"

#include <stdlib.h>

#define LEAST_LOOP 8  /* intervals with work: fewer do not show which wait a timer uses */
#define LEAST_IDLE 16 /* empty intervals in a row; a harness measures its own cost with fewer */

enum content {
    CONTENT_NONE,
    CONTENT_FILLS,
    CONTENT_WORK,
};

/* From one wait to the next. */
struct stretch {
    uint32_t start, end;
    enum content content;
};

typedef VECTOR(struct stretch) stretch_list;

void regions_filter(region_list *regions, const bool *keep)
{
    size_t kept = 0;
    for (size_t i = 0; i < regions->count; i++) {
        if (keep[i])
            regions->items[kept++] = regions->items[i];
        else
            free(regions->items[i].work.items);
    }
    regions->count = kept;
}

void regions_free(region_list *regions)
{
    VECTOR_EACH (region, *regions)
        free(region->work.items);
    free(regions->items);
}

/* Of two that start together, the longer comes first. */
static int region_compare(const void *left, const void *right)
{
    const struct region *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->end, a->end);
}

/* A pair around another in the same stream is a total, or the same pair read again. */
static void totals_drop(const struct history *history, region_list *regions)
{
    bool *keep = memory_zeroed(regions->count, sizeof *keep);
    uint32_t *nearest_end = memory_zeroed(history->stream_count, sizeof *nearest_end);
    for (size_t i = regions->count; i--;) {
        uint32_t end = regions->items[i].end;
        uint32_t *nearest = &nearest_end[history_act(history, end)->stream];
        keep[i] = !*nearest || end < *nearest;
        *nearest = keep[i] ? end : *nearest;
    }
    regions_filter(regions, keep);
    free(nearest_end);
    free(keep);
}

static void pairs_find(const struct history *history, region_list *regions)
{
    for (uint32_t position = 1; position < history_end(history); position++) {
        const struct act *act = history_act(history, position);
        if (act->record.kind == TRACE_ACT_ELAPSED && act->start_event &&
            act->start_event < act->event)
            *VECTOR_PUSH(*regions) = (struct region){TIMER_EVENTS, act->start_event, act->event,
                                                     position, .elapsed_ns = act->record.value};
    }
    VECTOR_SORT(*regions, region_compare);
    totals_drop(history, regions);
}

static bool act_synchronizes(const struct act *act, bool whole_context)
{
    uint32_t kind = act->record.kind;
    return !act->record.incidental &&
           (kind == TRACE_ACT_CONTEXT_DONE ||
            (!whole_context && (kind == TRACE_ACT_STREAM_DONE || kind == TRACE_ACT_EVENT_DONE)));
}

/* The thread that synchronizes most often. */
static uint32_t timing_thread(const struct history *history, uint32_t from)
{
    struct index threads = {0};
    number_list counts = {0};
    uint64_t most = 0;
    uint32_t found = 0;
    for (const struct act *act = history_act(history, from);
         act < history_act(history, history_end(history)); act++) {
        if (!act_synchronizes(act, false))
            continue;
        uint32_t number = index_add(&threads, &act->record.thread, sizeof act->record.thread);
        while (number >= counts.count)
            *VECTOR_PUSH(counts) = 0;
        if (++counts.items[number] > most) {
            most = counts.items[number];
            found = act->record.thread;
        }
    }
    free(counts.items);
    index_free(&threads);
    return found;
}

static stretch_list stretches_find(const struct history *history, uint32_t from, bool whole_context)
{
    stretch_list stretches = {0};
    struct stretch open = {0};
    uint32_t thread = timing_thread(history, from);
    for (uint32_t position = from; position < history_end(history); position++) {
        const struct act *act = history_act(history, position);
        if (act->is_work && open.content != CONTENT_WORK)
            open.content = act_fills(history, act) ? CONTENT_FILLS : CONTENT_WORK;
        if (act->record.thread != thread || !act_synchronizes(act, whole_context))
            continue;
        open.end = position;
        if (open.start)
            *VECTOR_PUSH(stretches) = open;
        open = (struct stretch){.start = position};
    }
    return stretches;
}

static size_t stretches_with_work(const stretch_list *stretches)
{
    size_t count = 0;
    VECTOR_EACH (stretch, *stretches)
        count += stretch->content == CONTENT_WORK;
    return count;
}

/* Waits for streams are mostly part of the work, unless the loop has no other. */
static stretch_list stretches_choose(const struct history *history, uint32_t from)
{
    stretch_list wide = stretches_find(history, from, true);
    stretch_list narrow = stretches_find(history, from, false);
    size_t count = stretches_with_work(&wide);
    bool is_wide = count >= LEAST_LOOP || stretches_with_work(&narrow) < count + LEAST_LOOP;
    free(is_wide ? narrow.items : wide.items);
    return is_wide ? wide : narrow;
}

static enum content content_at(const stretch_list *stretches, size_t i)
{
    return i < stretches->count ? stretches->items[i].content : CONTENT_WORK;
}

static size_t empty_run(const stretch_list *stretches, size_t from)
{
    size_t count = 0;
    while (content_at(stretches, from + count) == CONTENT_NONE)
        count++;
    return count;
}

static struct region *host_region_add(const struct history *history, region_list *regions,
                                      uint32_t start, uint32_t end)
{
    uint64_t from_ns = history_act(history, start)->record.host_ns;
    uint64_t to_ns = history_act(history, end)->record.host_ns;
    struct region *region = VECTOR_PUSH(*regions);
    *region = (struct region){TIMER_HOST, start, end, end,
                              .elapsed_ns = to_ns > from_ns ? to_ns - from_ns : 0};
    return region;
}

/* Waits that follow each other end a region together. An empty interval is a region only in a long
 * run of them, or between two flushes, where other turns of the loop have work. */
static void host_regions_find(const struct history *history, region_list *regions, uint32_t from)
{
    stretch_list stretches = stretches_choose(history, from);
    bool work_follows_fills = false;
    for (size_t i = 1; i + 1 < stretches.count; i++)
        work_follows_fills |= content_at(&stretches, i - 1) == CONTENT_FILLS &&
                              content_at(&stretches, i) == CONTENT_WORK &&
                              content_at(&stretches, i + 1) != CONTENT_WORK;
    for (size_t i = 0, empty; i < stretches.count; i += 1 + empty) {
        const struct stretch *stretch = &stretches.items[i];
        empty = empty_run(&stretches, i + 1);
        if (stretch->content == CONTENT_WORK)
            host_region_add(history, regions, stretch->start,
                            stretch[empty < LEAST_IDLE ? empty : 0].end);
        if (empty && stretch->content == CONTENT_FILLS && work_follows_fills &&
            content_at(&stretches, i + 1 + empty) == CONTENT_FILLS)
            host_region_add(history, regions, stretch[1].start, stretch[1].end);
        else if (empty >= LEAST_IDLE)
            for (size_t j = 1; j <= empty; j++)
                host_region_add(history, regions, stretch[j].start, stretch[j].end)->is_idle = true;
    }
    free(stretches.items);
}

/* To what its timer waited for, adds what no timer did. */
static void region_gather(const struct history *history, struct region *region)
{
    position_list joined = region->work;
    region->work = (position_list){0};
    size_t next = 0;
    for (uint32_t position = region->start + 1; position < region->end; position++) {
        const struct act *act = history_act(history, position);
        bool is_own = next < joined.count && joined.items[next] == position;
        next += is_own;
        if (is_own || (act->is_work && !act->is_joined))
            *VECTOR_PUSH(region->work) = position;
    }
    free(joined.items);
}

/* Before and among event pairs, a loop of synchronizes is warm-up or a check. After them it may be
 * the benchmark, and the pairs an autotuner's. */
region_list regions_find(struct history *history)
{
    region_list regions = {0};
    pairs_find(history, &regions);
    uint32_t last = 0;
    VECTOR_EACH (region, regions)
        last = region->end > last ? region->end : last;
    host_regions_find(history, &regions, last);
    VECTOR_EACH (region, regions) {
        region->work = ordering_work_before(history, region->start, region->end);
        VECTOR_EACH (position, region->work)
            history_act(history, *position)->is_joined = true;
    }
    VECTOR_EACH (region, regions)
        region_gather(history, region);
    return regions;
}
