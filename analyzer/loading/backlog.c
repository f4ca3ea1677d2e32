#include "analyzer/loading/backlog.h"

#include <stdlib.h>
#include <sys/param.h>

static struct waiting_step *backlog_step(struct backlog *backlog, uint64_t index)
{
    uint32_t *number = &backlog->latest_step;
    if (*number >= backlog->steps.count || backlog->steps.items[*number].record.index != index)
        *number = index_add(&backlog->step_index, &index, sizeof index);
    if (*number == backlog->steps.count) {
        *VECTOR_PUSH(backlog->steps) = (struct waiting_step){
            .record = step_unrecorded(index),
            .follows_gap = backlog->has_gap,
            .resumed = !index && backlog->startup_done,
        };
        backlog->has_gap = false;
    }
    return &backlog->steps.items[*number];
}

static void step_take_launches(struct waiting_step *step, size_t first, size_t count)
{
    if (!step->launch_count)
        step->first = (uint32_t)first;
    step->launch_count += (uint32_t)count;
    step->end = (uint32_t)(first + count);
}

struct waiting_launch *backlog_make_room(struct backlog *backlog, size_t count)
{
    VECTOR_RESERVE(backlog->launches, count);
    return &backlog->launches.items[backlog->launches.count];
}

void backlog_add_launches(struct backlog *backlog, const uint64_t *steps, const uint64_t *layers,
                          size_t count)
{
    size_t before = backlog->launches.count;
    struct waiting_launch *added = &backlog->launches.items[before];
    uint64_t latest_id = before ? added[-1].launch.id : 0;
    bool disordered = false;
    for (size_t first = 0, end = 0; first < count; first = end) {
        struct waiting_step *step = backlog_step(backlog, steps[first]);
        uint32_t number = backlog->latest_step;
        uint64_t any_layer = 0;
        for (; end < count && steps[end] == steps[first]; end++) {
            disordered |= added[end].launch.id < latest_id;
            latest_id = added[end].launch.id;
            added[end].launch.step = number;
            any_layer |= layers[end];
        }
        step_take_launches(step, before + first, end - first);
        step->has_weights |= any_layer != 0;
        step->touched = backlog->clock += end - first;
    }
    backlog->disordered |= disordered;
    backlog->launches.count += count;
}

void backlog_add_step(struct backlog *backlog, const struct trace_step *record)
{
    struct waiting_step *step = backlog_step(backlog, record->index);
    step->record = *record;
    step->recorded = true;
    step->touched = backlog->clock += STEP_WEIGHT;
}

static int launch_compare(const void *a, const void *b)
{
    return COMPARE(((const struct waiting_launch *)a)->launch.id,
                   ((const struct waiting_launch *)b)->launch.id);
}

/* Times mostly come in order, and ids mostly have no gaps, so `near` saves the search. While the
 * launches are out of order, it may miss one. Gives the count of launches if it finds none. */
static inline size_t backlog_find(const struct backlog *backlog, uint64_t id, size_t near)
{
    const struct waiting_launch *launches = backlog->launches.items;
    size_t count = backlog->launches.count;
    if (near + 1 < count && launches[near + 1].launch.id == id)
        return near + 1;
    uint64_t guess = near < count ? near + (id - launches[near].launch.id) : count;
    if (guess < count && launches[guess].launch.id == id)
        return guess;
    const struct waiting_launch *found =
        count ? bsearch(&(struct waiting_launch){.launch.id = id}, launches, count,
                        sizeof *launches, launch_compare)
              : NULL;
    return found ? (size_t)(found - launches) : count;
}

size_t backlog_add_times(struct backlog *backlog, struct time_columns times, size_t count)
{
    size_t impossible = 0, near = backlog->latest_timed;
    for (size_t i = 0; i < count; i++) {
        uint64_t id = times.launch[i], start_ns = times.start_ns[i], end_ns = times.end_ns[i];
        if (end_ns < start_ns || end_ns > INT64_MAX) {
            impossible++;
            continue;
        }
        if (!id) {
            *VECTOR_PUSH(backlog->unhooked) =
                (struct interval){.start_ns = start_ns, .end_ns = end_ns};
            continue;
        }
        size_t found = backlog_find(backlog, id, near);
        struct waiting_launch *own =
            found < backlog->launches.count ? &backlog->launches.items[near = found] : NULL;
        if (!own || times.more[i] || own->launch.timed) {
            *VECTOR_PUSH(backlog->loose) =
                (struct trace_time){id, start_ns, end_ns, .more = (uint32_t)times.more[i]};
            continue;
        }
        LOOK_AHEAD(own);
        own->launch.timed = true;
        own->start_ns = start_ns;
        own->end_ns = end_ns;
    }
    backlog->latest_timed = (uint32_t)near;
    return impossible;
}

static void backlog_locate_steps(struct backlog *backlog)
{
    VECTOR_EACH (step, backlog->steps)
        step->launch_count = 0;
    for (size_t i = 0; i < backlog->launches.count; i++)
        step_take_launches(&backlog->steps.items[backlog->launches.items[i].launch.step], i, 1);
}

void backlog_order(struct backlog *backlog)
{
    if (backlog->latest_timed < backlog->launches.count) {
        const struct launch *launch = &backlog->launches.items[backlog->latest_timed].launch;
        if (launch->timed)
            backlog->timed_clock = backlog->steps.items[launch->step].touched;
    }
    if (backlog->disordered) {
        VECTOR_SORT_BY(backlog->launches, launch.id);
        backlog_locate_steps(backlog);
        backlog->disordered = false;
    }
    VECTOR_SORT_BY(backlog->loose, launch);
    backlog->order.count = backlog->cursor = 0;
    for (size_t i = 0; i < backlog->steps.count; i++)
        *VECTOR_PUSH(backlog->order) = (struct step_place){backlog->steps.items[i].record.index, i};
    VECTOR_SORT_BY(backlog->order, index);
}

/* Gives each step that stays its new position, plus 1, as its `place`. */
static void backlog_choose_staying(struct backlog *backlog)
{
    size_t neighbours = 0;
    for (size_t i = backlog->order.count; i--;) {
        struct waiting_step *step = &backlog->steps.items[backlog->order.items[i].position];
        step->place = !step->done || neighbours++ < NEIGHBOURS;
        backlog->startup_done |= step->done && !step->record.index;
    }
    uint32_t kept = 0;
    VECTOR_EACH (step, backlog->steps)
        step->place = step->place ? ++kept : 0;
}

static void backlog_shrink_launches(struct backlog *backlog)
{
    size_t first = backlog->launches.count, kept = 0;
    VECTOR_EACH (step, backlog->steps) {
        if (step->place && step->launch_count)
            first = MIN(first, step->first);
        step->launch_count = 0;
    }
    for (size_t i = first; i < backlog->launches.count; i++) {
        struct waiting_step *step = &backlog->steps.items[backlog->launches.items[i].launch.step];
        if (!step->place)
            continue;
        backlog->launches.items[kept] = backlog->launches.items[i];
        backlog->launches.items[kept].launch.step = step->place - 1;
        step_take_launches(step, kept++, 1);
    }
    backlog->launches.count = kept;
}

static void backlog_shrink_steps(struct backlog *backlog)
{
    size_t kept = 0;
    index_free(&backlog->step_index);
    backlog->step_index = (struct index){0};
    VECTOR_EACH (step, backlog->steps) {
        if (!step->place)
            continue;
        step->place = 0;
        index_add(&backlog->step_index, &step->record.index, sizeof step->record.index);
        backlog->steps.items[kept++] = *step;
    }
    backlog->steps.count = kept;
}

void backlog_shrink(struct backlog *backlog)
{
    size_t count = backlog->launches.count, kept = 0;
    uint64_t latest_id = count ? backlog->launches.items[count - 1].launch.id : 0;
    backlog_choose_staying(backlog);
    backlog_shrink_launches(backlog);
    backlog_shrink_steps(backlog);
    VECTOR_EACH (time, backlog->loose)
        if (time->launch > latest_id ||
            backlog_find(backlog, time->launch, 0) < backlog->launches.count)
            backlog->loose.items[kept++] = *time;
    backlog->loose.count = kept;
}

void backlog_free(struct backlog *backlog)
{
    free(backlog->launches.items);
    free(backlog->steps.items);
    free(backlog->loose.items);
    free(backlog->unhooked.items);
    free(backlog->order.items);
    index_free(&backlog->step_index);
}
