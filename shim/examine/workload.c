#include "shim/examine/workload.h"

#include "config/effort.h"
#include "shim/examine/ab/shapes.h"
#include "shim/examine/binding.h"
#include "shim/examine/unit.h"
#include "shim/program/recorder.h"
#include "shim/program/steps.h"

#include <stdlib.h>

static void work_record(const struct device *device, const struct plan *plan,
                        const struct launch *first, const struct launch *last)
{
    struct trace_work work = plan_effort(plan);
    work.first_launch = first->id;
    work.last_launch = last->id;
    work.step = steps_current()->index;
    work.device = (uint32_t)device->ordinal;
    recorder_add(&(struct trace_record){.tag = TRACE_WORK, .work = work});
}

void workload_record(const struct device *device, const struct launch_list *all, bool of_all)
{
    struct plan *plan = malloc(sizeof *plan);
    struct factors factors;
    const struct launch *lead = NULL; /* the kernel before, if it has no op of its own */
    for (size_t i = 0; plan && i < all->count; i++) {
        const struct launch *first = &all->items[i], *before = lead;
        size_t count = of_all || shape_if_due(first->shape) ? unit_length(all, i) : 0;
        lead = NULL;
        if (!count || !unit_is_whole(first, count))
            continue;
        if (!(first->call ? unit_plan(plan, &factors, device, first)
                          : binding_make(plan, first, before)))
            work_record(device, plan, plan->follows && before ? before : first, first + count - 1);
        else if (!first->call)
            lead = first;
    }
    free(plan);
}
