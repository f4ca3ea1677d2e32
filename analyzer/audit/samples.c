#include "analyzer/audit/samples.h"

#include "traces/median.h"

#include <stdlib.h>

#define LEAST_RUNS 3 /* between synchronizes: what runs less often is set-up, or a check */

struct tally {
    size_t regions, runs, helped;
};

/* The shortest length whose repeats make up the list, by Knuth, Morris and Pratt's table. */
static size_t period_of(const position_list *list)
{
    size_t *borders = memory_zeroed(list->count + 1, sizeof *borders), border = 0;
    for (size_t i = 1; i < list->count; i++) {
        while (border && list->items[i] != list->items[border])
            border = borders[border - 1];
        borders[i] = border += list->items[i] == list->items[border];
    }
    free(borders);
    size_t period = list->count - border;
    return period && list->count % period == 0 ? period : list->count;
}

static bool act_is_own(const struct history *history, const struct region *region,
                       uint32_t position)
{
    return history_act(history, position)->record.thread ==
           history_act(history, region->end)->record.thread;
}

/* The same kernels make another contender when the timer does not wait for them. */
static void region_sort(const struct history *history, struct region *region, struct index *kinds,
                        bool own_only)
{
    position_list key = {0};
    VECTOR_EACH (position, region->work) {
        const struct act *act = history_act(history, *position);
        if (!own_only || act_is_own(history, region, *position))
            *VECTOR_PUSH(key) = 2 * act->shape + act->is_joined;
    }
    key.count = region->period = (uint32_t)period_of(&key);
    *VECTOR_PUSH(key) = 2 * region->timer + region->is_idle;
    region->contender = index_add(kinds, key.items, key.count * sizeof *key.items);
    free(key.items);
}

/* Returns a new array with an item for each kind of region. */
static struct tally *regions_sort(struct bench *bench, bool own_only, size_t *count)
{
    struct index kinds = {0};
    VECTOR_EACH (region, bench->regions)
        region_sort(&bench->history, region, &kinds, own_only);
    struct tally *tallies = memory_zeroed(*count = kinds.keys.count, sizeof *tallies);
    VECTOR_EACH (region, bench->regions) {
        bool is_helped = false;
        VECTOR_EACH (position, region->work)
            is_helped |= !act_is_own(&bench->history, region, *position);
        tallies[region->contender].regions++;
        tallies[region->contender].runs += region->period ? region->work.count / region->period : 1;
        tallies[region->contender].helped += is_helped;
    }
    index_free(&kinds);
    return tallies;
}

/* Another thread's work is the region's if it nearly always comes, as a backward pass does.
 * Otherwise it fell there by chance. */
static void strays_remove(struct bench *bench)
{
    size_t count;
    struct tally *tallies = regions_sort(bench, true, &count);
    VECTOR_EACH (region, bench->regions) {
        const struct tally *tally = &tallies[region->contender];
        if (10 * tally->helped >= 9 * tally->regions)
            continue;
        size_t kept = 0;
        VECTOR_EACH (position, region->work)
            if (act_is_own(&bench->history, region, *position))
                region->work.items[kept++] = *position;
        region->work.count = kept;
    }
    free(tallies);
}

static size_t region_count_shape(const struct history *history, const struct region *region,
                                 uint32_t shape)
{
    size_t count = 0;
    VECTOR_EACH (position, region->work)
        count += history_act(history, *position)->shape == shape;
    return count;
}

/* A trial of a few runs, to choose how many to time. The flushes are inside it, and not inside the
 * samples that follow. */
static bool region_is_estimate(const struct history *history, const struct region *region,
                               const struct region *next)
{
    if (region->timer != TIMER_EVENTS || !region->work.count)
        return false;
    const struct act *first = history_act(history, region->work.items[0]);
    uint32_t before = next->start;
    while (before > region->end && !history_act(history, before)->is_work)
        before--;
    return before > region->end && history_act(history, before)->shape == first->shape &&
           act_fills(history, first) && region_count_shape(history, region, first->shape) > 1 &&
           !region_count_shape(history, next, first->shape);
}

static void estimates_drop(struct bench *bench)
{
    const struct region *regions = bench->regions.items;
    bool *keep = memory_zeroed(bench->regions.count, sizeof *keep);
    for (size_t i = 0; i < bench->regions.count; i++) {
        keep[i] = i + 1 == bench->regions.count ||
                  !region_is_estimate(&bench->history, &regions[i], &regions[i + 1]);
        bench->estimates += !keep[i];
    }
    regions_filter(&bench->regions, keep);
    free(keep);
}

/* A first run may do more than the later ones, such as packing its weights. */
static bool region_is_first_run(const struct bench *bench, const struct region *region,
                                const struct tally *tallies)
{
    const struct region *next = region + 1;
    if (tallies[region->contender].regions > 1 ||
        next == bench->regions.items + bench->regions.count || !next->period ||
        region->work.count <= next->work.count || tallies[next->contender].regions < LEAST_RUNS)
        return false;
    position_list all = shapes_of(&bench->history, &region->work);
    position_list later = shapes_of(&bench->history, &next->work);
    bool holds = shapes_hold_all(&all, &later);
    free(all.items);
    free(later.items);
    return holds;
}

static bool region_has_kernel(const struct history *history, const struct region *region)
{
    VECTOR_EACH (position, region->work)
        if (act_computes(history, history_act(history, *position)))
            return true;
    return false;
}

static bool region_is_sample(const struct bench *bench, const struct region *region,
                             const struct tally *tallies)
{
    const struct tally *tally = &tallies[region->contender];
    if (region->timer == TIMER_EVENTS)
        return !region_is_first_run(bench, region, tallies);
    if (region->period && !region_has_kernel(&bench->history, region))
        return false;
    return bench->regions.items[0].timer == TIMER_EVENTS ? tally->regions >= MEDIAN_LEAST_COUNT
                                                         : tally->runs >= LEAST_RUNS;
}

size_t samples_choose(struct bench *bench)
{
    size_t count;
    estimates_drop(bench);
    strays_remove(bench);
    struct tally *tallies = regions_sort(bench, false, &count);
    bool *keep = memory_zeroed(bench->regions.count, sizeof *keep);
    for (size_t i = 0; i < bench->regions.count; i++)
        keep[i] = region_is_sample(bench, &bench->regions.items[i], tallies);
    regions_filter(&bench->regions, keep);
    free(keep);
    free(tallies);
    free(regions_sort(bench, false, &count));
    return count;
}
