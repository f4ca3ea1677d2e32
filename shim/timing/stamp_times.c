#include "shim/timing/stamp_times.h"

#include "shim/program/recorder.h"
#include "shim/program/sampling.h"

#include <sys/param.h>

#define DRIFT 10000           /* the clocks drift apart by less than one part in this many */
#define LONGEST_STAMP_NS 8000 /* two that are further apart were held up by something else */
#define MEAN_MEMORY 256

static uint64_t excess(uint64_t later, uint64_t earlier)
{
    return (int64_t)(later - earlier) > 0 ? later - earlier : 0;
}

/* No stamp runs before it was given, so the least lead that is seen is nearest to the true one. */
static void lead_see(struct stamp_clock *clock, const struct stamp *stamp)
{
    uint64_t given_ns = stamp->given_ns ? stamp->given_ns : stamp->called_ns;
    uint64_t lead_ns = stamp->read_ns - given_ns;
    uint64_t allowed_ns = clock->lead_ns + excess(given_ns, clock->lead_seen_ns) / DRIFT;
    clock->lead_ns = clock->lead_seen_ns && excess(lead_ns, allowed_ns) ? allowed_ns : lead_ns;
    clock->lead_seen_ns = MAX(clock->lead_seen_ns, given_ns);
}

/* The least advance that was seen, or what they all are multiples of. */
static void tick_see(struct stamp_clock *clock, uint64_t advance_ns)
{
    uint64_t tick_ns = clock->tick_ns;
    while (advance_ns) {
        uint64_t rest = tick_ns % advance_ns;
        tick_ns = advance_ns;
        advance_ns = rest;
    }
    clock->tick_ns = tick_ns;
    sampling_see_tick(tick_ns);
}

/* Only a second stamp that was waiting in the queue shows the GPU's cost and not the host's. */
static void cost_see(struct stamp_clock *clock, const struct stamp *second,
                     const struct stamp *first)
{
    struct running_mean *cost = &clock->costs[second->is_node];
    uint64_t length_ns = second->read_ns - first->read_ns;
    bool was_queued = second->is_node ||
                      excess(first->read_ns, second->given_ns + clock->lead_ns) > LONGEST_STAMP_NS;
    if (!was_queued || length_ns > LONGEST_STAMP_NS)
        return;
    cost->count += cost->count < MEAN_MEMORY;
    cost->value += ((double)length_ns - cost->value) / cost->count;
}

static uint64_t stamp_cost_ns(const struct stamp_clock *clock, const struct stamp *stamp)
{
    const struct running_mean *cost = &clock->costs[stamp->is_node];
    return (uint64_t)(cost->count ? cost->value : clock->costs[1].value);
}

/* Of kshim's time on the host, the part for which the GPU stood waiting. */
static uint64_t delay_ns(const struct stamp_clock *clock, const struct stamp *stamp,
                         uint64_t idle_since_ns)
{
    return MIN(stamp->own_ns, excess(stamp->called_ns + clock->lead_ns, idle_since_ns));
}

/* Steps that follow one another stay joined, however much has been taken out of them. */
static void opening_place(struct stamp_clock *clock, struct stamp *stamp)
{
    if (!clock->last_read_ns || stamp->step > clock->step + 1)
        clock->shift_ns = clock->lead_ns;
    else
        clock->shift_ns += MIN(delay_ns(clock, stamp, clock->last_read_ns),
                               excess(stamp->read_ns, clock->last_read_ns));
    stamp->placed_ns = stamp->read_ns - clock->shift_ns;
}

static void closing_place(struct stamp_clock *clock, struct stamp *stamp, const struct stamp *from)
{
    uint64_t length_ns = excess(stamp->read_ns, from->read_ns);
    tick_see(clock, length_ns);
    if (!stamp->launch && !from->is_aside)
        cost_see(clock, stamp, from);
    length_ns = excess(length_ns, (from->is_aside ? 0 : stamp_cost_ns(clock, from)) +
                                      delay_ns(clock, stamp, from->read_ns));
    stamp->placed_ns = from->placed_ns + (stamp->launch ? MAX(length_ns, 1) : 0);
    clock->shift_ns = stamp->read_ns - stamp->placed_ns;
    if (stamp->launch)
        RECORD(TRACE_TIME, time, .launch = stamp->launch, .start_ns = from->placed_ns,
               .end_ns = stamp->placed_ns, .more = stamp->more);
}

void stamp_take(struct stamp_clock *clock, struct stamp *stamp, const struct stamp *from)
{
    if (stamp->read_ns <= STAMP_VOID)
        return;
    lead_see(clock, stamp);
    if (from && from->read_ns > STAMP_VOID)
        closing_place(clock, stamp, from);
    else
        opening_place(clock, stamp);
    clock->step = MAX(clock->step, stamp->step);
    clock->last_read_ns = MAX(clock->last_read_ns, stamp->read_ns);
    sampling_pay_stamps(stamp->purpose, 1, stamp_cost_ns(clock, stamp));
}
