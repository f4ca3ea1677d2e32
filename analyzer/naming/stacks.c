#include "analyzer/naming/stacks.h"

#include "traces/settings.h"

#include <stdlib.h>
#include <sys/param.h>

/* The launches of a step's own thread from one weight up to the next, or from the step's start. */
struct run {
    struct recording *recording;
    struct step *step;
    uint64_t group[2]; /* what tells the step from other kinds */
    const char *layer, *layer_before;
    VECTOR(struct launch *) launches;
};

/* The sites that such a run last had in a sampled step. */
static position_list *run_lender(const struct run *run)
{
    struct naming *naming = &run->recording->naming;
    const uint64_t key[] = {run->group[0], run->group[1], (uintptr_t)run->layer,
                            (uintptr_t)run->layer_before};
    struct lender *lenders = naming->lenders.items;
    uint32_t number = lenders ? lenders[naming->latest_lender].next : 0;
    if (!lenders || lenders[number].key[0] != key[0] || lenders[number].key[1] != key[1] ||
        lenders[number].key[2] != key[2] || lenders[number].key[3] != key[3]) {
        number = index_add(&naming->lender_index, key, sizeof key);
        while (number >= naming->lenders.count)
            *VECTOR_PUSH(naming->lenders) =
                (struct lender){.key = {key[0], key[1], key[2], key[3]}};
        naming->lenders.items[naming->latest_lender].next = number;
    }
    naming->latest_lender = number;
    return &naming->lenders.items[number].sites;
}

static void sites_take(position_list *sites, const struct run *run)
{
    sites->count = 0;
    VECTOR_EACH (launch, run->launches)
        *VECTOR_PUSH(*sites) = (*launch)->site;
}

static void run_teach(struct run *run)
{
    sites_take(run_lender(run), run);
}

static void run_teach_if_new(struct run *run)
{
    position_list *sites = run_lender(run);
    if (!sites->count)
        sites_take(sites, run);
}

/* False if they are not the same kernel. */
static inline bool launch_borrow(struct run *run, size_t place, uint32_t site)
{
    struct launch *launch = run->launches.items[place];
    const struct site *sites = run->recording->sites.items;
    const struct site *own = &sites[launch->site], *other = &sites[site];
    if (own->name != other->name || own->kind != other->kind || own->layer != other->layer ||
        own->weight != other->weight)
        return false;
    if (!own->stack && other->stack) {
        launch->site = site;
        run->step->lent_stacks++;
    }
    return true;
}

/* From both ends as far as the two agree or, if they are equally long, wherever they do. */
static void run_borrow(struct run *run)
{
    const position_list *sites = run_lender(run);
    size_t count = run->launches.count, most = MIN(count, sites->count), head = 0, tail = 1;
    while (head < most && (launch_borrow(run, head, sites->items[head]) || count == sites->count))
        head++;
    while (head + tail <= most &&
           launch_borrow(run, count - tail, sites->items[sites->count - tail]))
        tail++;
}

static void step_each_run(struct run *run, struct step *step, void (*visit)(struct run *))
{
    const struct recording *recording = run->recording;
    run->step = step;
    run->group[0] = (uint64_t)step->record.kind << 32 | step->record.variant;
    run->group[1] = step_shape_class(&step->record);
    run->layer = run->layer_before = NULL;
    run->launches.count = 0;
    for (size_t place = 0; place < step->launch_count; place++) {
        struct launch *launch = &recording->launches.items[step_launch(recording, step, place)];
        const char *layer = recording->sites.items[launch->site].layer;
        if (launch->thread != step->record.thread || launch->in_graph)
            continue;
        if (layer && layer != run->layer) {
            if (run->launches.count)
                visit(run);
            run->launches.count = 0;
            run->layer_before = run->layer;
            run->layer = layer;
        }
        *VECTOR_PUSH(run->launches) = launch;
    }
    if (run->launches.count)
        visit(run);
}

static bool step_lends(const struct step *step)
{
    return step->recorded && step->record.detail == TRACE_SAMPLED && step->record.wall_ns;
}

/* The latest sampled step lends, or the first where none came before. */
void stacks_lend(struct recording *recording)
{
    struct run run = {.recording = recording};
    bool borrows = false;
    if (recording->process.stamped)
        return;
    VECTOR_EACH (step, recording->steps)
        borrows |= step->record.detail == TRACE_LISTED;
    VECTOR_EACH (step, recording->ordered_steps)
        if (borrows && step_lends(*step))
            step_each_run(&run, *step, run_teach_if_new);
    VECTOR_EACH (step, recording->ordered_steps) {
        if (step_lends(*step))
            step_each_run(&run, *step, run_teach);
        else if ((*step)->record.detail == TRACE_LISTED)
            step_each_run(&run, *step, run_borrow);
    }
    free(run.launches.items);
}
