#include "analyzer/excess.h"

#include <string.h>
#include <sys/param.h>

cost_list costs_of_steps(const struct breakdown *breakdown, const struct recording *recording,
                         const bool *flags)
{
    cost_list costs = {0};
    int64_t steps = 0;
    for (size_t i = 0; i < recording->steps.count; i++)
        steps += flags[i];
    for (uint32_t row = 0; row < breakdown->rows.count; row++)
        *VECTOR_PUSH(costs) = (struct row_cost){.row = row};
    VECTOR_EACH (interval, recording->intervals) {
        if (!flags[interval->step] || !costs.count)
            continue;
        struct row_cost *cost = &costs.items[breakdown->site_rows[interval->site]];
        cost->time_ns += (int64_t)interval->share_ns;
        cost->idle_ns += (int64_t)interval->idle_ns;
    }
    VECTOR_EACH (cost, costs) {
        cost->time_ns /= MAX(steps, 1);
        cost->idle_ns /= MAX(steps, 1);
    }
    return costs;
}

static int64_t cost_total(const struct row_cost *cost)
{
    return cost->time_ns + cost->idle_ns;
}

struct causes causes_find(const cost_list *slow, const cost_list *usual)
{
    struct causes causes = {0};
    VECTOR_EACH (cost, *slow) {
        struct row_cost excess = *cost;
        if (cost->row < usual->count) {
            excess.time_ns -= usual->items[cost->row].time_ns;
            excess.idle_ns -= usual->items[cost->row].idle_ns;
        }
        size_t place = causes.count;
        while (place && cost_total(&excess) > cost_total(&causes.items[place - 1]))
            place--;
        if (cost_total(&excess) <= 0 || place == MAX_CAUSES)
            continue;
        causes.count = MIN(causes.count + 1, MAX_CAUSES);
        memmove(&causes.items[place + 1], &causes.items[place],
                (causes.count - place - 1) * sizeof excess);
        causes.items[place] = excess;
    }
    return causes;
}
