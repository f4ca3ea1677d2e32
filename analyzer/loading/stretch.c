/* Takes a stretch of steps out of the backlog, with each thread's step before and after it. Names,
 * lengths and shared time depend on those. */
#include "analyzer/loading/backlog.h"

#include <sys/param.h>

struct taking {
    struct backlog *backlog;
    struct recording *recording;
    uint64_t settled;
    size_t first, end; /* of the backlog's launches: those of the stretch are among these */
    size_t launch_count;
    uint64_t last_ns; /* when the last launch of its own steps ended */
};

static struct waiting_step *taking_step(const struct taking *taking, size_t place)
{
    return &taking->backlog->steps.items[taking->backlog->order.items[place].position];
}

static bool step_is_ready(const struct taking *taking, const struct waiting_step *step)
{
    bool has_ended = step->recorded || !step->record.index || taking->settled == UINT64_MAX;
    return !step->done && has_ended && step->touched <= taking->settled;
}

static size_t taking_next_ready(const struct taking *taking, size_t place)
{
    while (place < taking->backlog->order.count &&
           !step_is_ready(taking, taking_step(taking, place)))
        place++;
    return place;
}

static void taking_add_step(struct taking *taking, struct waiting_step *waiting, bool is_own)
{
    struct step *step = recording_add_step(taking->recording, waiting->record.index);
    *step = (struct step){.record = waiting->record,
                          .is_context = !is_own,
                          .is_resumed = waiting->resumed,
                          .follows_gap = waiting->follows_gap,
                          .recorded = waiting->recorded,
                          .has_weights = waiting->has_weights};
    waiting->place = (uint32_t)taking->recording->steps.count;
    waiting->done |= is_own;
    if (!waiting->launch_count)
        return;
    taking->launch_count += waiting->launch_count;
    taking->first = MIN(taking->first, waiting->first);
    taking->end = MAX(taking->end, waiting->end);
}

/* The nearest step of each thread, going out from `place` by `way`, which is 1 or -1. */
static void taking_add_neighbours(struct taking *taking, size_t place, int way)
{
    uint32_t threads[NEIGHBOURS];
    for (size_t i = 0; i < NEIGHBOURS && place < taking->backlog->order.count; i++) {
        struct waiting_step *step = taking_step(taking, place);
        size_t first = 0;
        for (threads[i] = step->record.thread; threads[first] != threads[i];)
            first++;
        if (first == i && step->recorded)
            taking_add_step(taking, step, false);
        place += (size_t)way;
    }
}

/* Those from `first` on that are of one step. Returns where they end. */
static size_t taking_add_run(struct taking *taking, size_t first, uint32_t step)
{
    struct recording *recording = taking->recording;
    const struct waiting_launch *from = taking->backlog->launches.items;
    struct launch *launches = recording->launches.items;
    struct interval *interval = recording->intervals.items + recording->intervals.count;
    uint32_t position = (uint32_t)recording->launches.count, waiting_step = from[first].launch.step;
    uint64_t last_ns = 0;
    size_t i = first;
    for (size_t end = taking->end; i < end && from[i].launch.step == waiting_step;
         i++, position++) {
        LOOK_AHEAD(&from[i]);
        launches[position] = from[i].launch;
        launches[position].step = step;
        if (recording->keeps_calls && from[i].call)
            *VECTOR_PUSH(recording->calls) = (struct call_launch){from[i].call, step, position};
        if (!from[i].launch.timed)
            continue;
        *interval++ = (struct interval){from[i].start_ns, from[i].end_ns, .launch = position};
        last_ns = MAX(last_ns, from[i].end_ns);
    }
    recording->launches.count = position;
    recording->intervals.count = (size_t)(interval - recording->intervals.items);
    if (!recording->steps.items[step].is_context)
        taking->last_ns = MAX(taking->last_ns, last_ns);
    return i;
}

static void taking_add_launches(struct taking *taking)
{
    const struct backlog *backlog = taking->backlog;
    VECTOR_RESERVE(taking->recording->launches, taking->launch_count);
    VECTOR_RESERVE(taking->recording->intervals, taking->launch_count);
    for (size_t i = taking->first; i < taking->end;) {
        uint32_t place = backlog->steps.items[backlog->launches.items[i].launch.step].place;
        i = place ? taking_add_run(taking, i, place - 1) : i + 1;
    }
}

static size_t times_lower_bound(const time_list *times, uint64_t launch)
{
    size_t first = 0, end = times->count;
    while (first < end) {
        size_t middle = first + (end - first) / 2;
        if (times->items[middle].launch < launch)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

/* A time whose launch was dropped, or cut off, belongs to no step and is left out. */
static void taking_add_loose_times(struct taking *taking)
{
    struct recording *recording = taking->recording;
    const time_list *times = &taking->backlog->loose;
    struct launch *launches = recording->launches.items;
    if (!recording->launches.count)
        return;
    uint32_t at = 0;
    for (size_t i = times_lower_bound(times, launches[0].id); i < times->count; i++) {
        const struct trace_time *time = &times->items[i];
        while (launches[at].id < time->launch)
            if (++at == recording->launches.count)
                return;
        if (launches[at].id != time->launch)
            continue;
        launches[at].timed |= !time->more;
        *VECTOR_PUSH(recording->intervals) =
            (struct interval){time->start_ns, time->end_ns, .launch = at, .more = time->more};
    }
}

static void taking_add_unhooked(struct taking *taking, uint64_t until_ns)
{
    interval_list *unhooked = &taking->backlog->unhooked;
    size_t kept = 0;
    VECTOR_EACH (work, *unhooked) {
        if (work->start_ns < until_ns)
            *VECTOR_PUSH(taking->recording->unhooked) = *work;
        else
            unhooked->items[kept++] = *work;
    }
    unhooked->count = kept;
}

bool backlog_take(struct backlog *backlog, struct recording *recording, uint64_t settled,
                  uint64_t size)
{
    struct taking taking = {backlog, recording, settled, .first = SIZE_MAX};
    size_t first = taking_next_ready(&taking, backlog->cursor), end = first, next = first;
    if (first < backlog->order.count)
        taking_add_neighbours(&taking, first - 1, -1);
    for (uint64_t taken = 0; next < backlog->order.count && taken < size;) {
        for (; end < next; end++)
            if (taking_step(&taking, end)->recorded)
                taking_add_step(&taking, taking_step(&taking, end), false);
        struct waiting_step *step = taking_step(&taking, end++);
        taking_add_step(&taking, step, true);
        taken += step->launch_count + STEP_WEIGHT;
        next = taking_next_ready(&taking, end);
    }
    taking_add_neighbours(&taking, end, 1);
    taking_add_launches(&taking);
    taking_add_loose_times(&taking);
    bool has_more = next < backlog->order.count;
    taking_add_unhooked(&taking, has_more || settled != UINT64_MAX ? taking.last_ns : UINT64_MAX);
    for (size_t i = first - MIN(first, NEIGHBOURS); i < MIN(end + NEIGHBOURS, backlog->order.count);
         i++)
        taking_step(&taking, i)->place = 0;
    backlog->cursor = next;
    return has_more;
}
