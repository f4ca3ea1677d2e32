/* A launch has its name only once its step has ended, and its time may come before or after that.
 * So the latest launches are kept, by id. What refers to one that is gone is left out. */
#include "shim/control/attribution.h"

#include "shim/control/layer_sums.h"
#include "shim/driver/base.h"

#include <stdlib.h>

#define KEPT_LAUNCHES 65536
#define KEPT_CALLS 4096
#define OPEN_STEPS 256
#define WAITING_CHECKS 8192

struct kept {
    uint64_t id, call;
    uint64_t link;    /* its step's launch before it; once it has a sum, its step's first */
    uint64_t time_ns; /* not yet added */
    struct layer_sum *sum;
    trace_id layer, range;
    uint32_t symbol, thread, more;
    uint8_t kind; /* of its step, if that is to be timed; else TRACE_STARTUP */
    bool reads_on, has_time;
    bool is_counted; /* of a step's first: the step is among the timed ones */
};

struct open_step {
    uint64_t index, latest;
    size_t count;
};

struct waiting_check {
    uint64_t step, launch, call;
    double error;
    trace_id layer;
    bool fails;
};

struct history {
    struct kept launches[KEPT_LAUNCHES];
    uint64_t calls[KEPT_CALLS]; /* a launch of each */
    struct open_step steps[OPEN_STEPS];
    struct waiting_check checks[WAITING_CHECKS];
    size_t check_count;
};

static PROCESS_STATE struct history *history;

static struct kept *kept_find(uint64_t id)
{
    struct kept *kept = &history->launches[id % KEPT_LAUNCHES];
    return id && kept->id == id ? kept : NULL;
}

/* A step's launches are followed from its latest to its first, by their links. */
static void launch_see(const struct trace_launch *launch)
{
    struct open_step *step = &history->steps[launch->step % OPEN_STEPS];
    if (step->index != launch->step)
        *step = (struct open_step){.index = launch->step};
    history->launches[launch->id % KEPT_LAUNCHES] = (struct kept){
        .id = launch->id,
        .call = launch->call,
        .link = step->latest,
        .symbol = launch->name ? launch->name + TRACE_MEMSET : launch->kind,
        .layer = launch->layer,
        .range = launch->range,
        .thread = launch->thread,
        .reads_on = launch->named_by == TRACE_NAMED_BY_FIRST_WEIGHT,
    };
    step->latest = launch->id;
    step->count++;
    if (launch->call)
        history->calls[launch->call % KEPT_CALLS] = launch->id;
}

static void time_settle(struct kept *kept)
{
    struct kept *first = kept->sum ? kept_find(kept->link) : NULL;
    if (!first || !kept->has_time || kept->kind == TRACE_STARTUP)
        return;
    struct layer_sum *sum = kept->sum;
    const struct kept *next;
    for (uint64_t i = 1; i <= kept->more && (next = kept_find(kept->id + i)); i++)
        sum = layer_sum_join(sum, next->sum);
    layer_sum_add_time(sum, kept->kind, kept->time_ns);
    if (!first->is_counted)
        layer_sums_count_step(kept->kind);
    first->is_counted = true;
    kept->time_ns = 0;
}

static void time_see(const struct trace_time *time)
{
    struct kept *kept = kept_find(time->launch);
    if (!kept || time->end_ns < time->start_ns)
        return;
    kept->time_ns += time->end_ns - time->start_ns;
    kept->more = time->more;
    kept->has_time = true;
    time_settle(kept);
}

static void check_settle(const struct waiting_check *check)
{
    const struct kept *kept =
        kept_find(check->call ? history->calls[check->call % KEPT_CALLS] : check->launch);
    bool is_named = kept && kept->sum && (!check->call || kept->call == check->call);
    layer_sum_add_check(is_named ? kept->sum : layer_sum_of(name_of_layer(check->layer)),
                        check->step, check->error, check->fails);
}

/* Those of the steps that are not open. */
static void checks_settle(void)
{
    size_t waiting = 0;
    for (size_t i = 0; i < history->check_count; i++) {
        const struct waiting_check *check = &history->checks[i];
        const struct open_step *step = &history->steps[check->step % OPEN_STEPS];
        if (step->index == check->step && step->count)
            history->checks[waiting++] = *check;
        else
            check_settle(check);
    }
    history->check_count = waiting;
}

static void check_see(const struct trace_check *check)
{
    if (!check_is_measured(check))
        return;
    struct waiting_check waiting = {check->step,        check->launch, check->call,
                                    check_error(check), check->layer,  check_fails(check)};
    if (history->check_count < WAITING_CHECKS)
        history->checks[history->check_count++] = waiting;
    else
        check_settle(&waiting);
}

/* In order. False if some are gone. */
static bool step_gather(struct kept **launches, const struct open_step *step)
{
    uint64_t id = step->latest;
    for (size_t i = step->count; i--; id = launches[i]->link)
        if (!(launches[i] = kept_find(id)))
            return false;
    return true;
}

/* Another thread's launch is no part of the pass, so it has a name only by its own weight. */
static void launches_name(struct kept **launches, struct nameable *own, size_t count,
                          uint32_t thread)
{
    size_t own_count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct kept *kept = launches[i];
        if (!thread || kept->thread == thread)
            own[own_count++] = (struct nameable){kept->symbol, kept->layer, kept->range,
                                                 .reads_on = kept->reads_on};
    }
    naming_name(own, own_count);
    struct name latest = {0};
    for (size_t i = 0; i < count; i++) {
        struct kept *kept = launches[i];
        struct name name =
            !thread || kept->thread == thread ? own++->name : name_of_layer(kept->layer);
        bool repeats = i && name.text == latest.text && name.length == latest.length;
        kept->sum = repeats ? launches[i - 1]->sum : layer_sum_of(name);
        latest = name;
    }
}

/* The steps that the report prefers, which show the steady state. */
static bool step_is_timed(const struct trace_step *record, size_t launches)
{
    return record->kind < STEP_KINDS && record->warm && !record->examined && !record->last &&
           !record->broken && record->detail != TRACE_COUNTED && launches >= record->launches;
}

static void step_close(const struct open_step *step, const struct trace_step *record)
{
    struct kept **launches = calloc(step->count, sizeof(struct kept *));
    struct nameable *own = calloc(step->count, sizeof *own);
    if (launches && own && step_gather(launches, step)) {
        launches_name(launches, own, step->count, record->thread);
        for (size_t i = 0; i < step->count; i++) {
            launches[i]->link = launches[0]->id;
            launches[i]->kind = step_is_timed(record, step->count) ? record->kind : TRACE_STARTUP;
            time_settle(launches[i]);
        }
    }
    free(own);
    free((void *)launches);
}

static void step_see(const struct trace_step *record)
{
    struct open_step *step = &history->steps[record->index % OPEN_STEPS];
    if (step->index == record->index) {
        if (step->count && step->count <= KEPT_LAUNCHES)
            step_close(step, record);
        *step = (struct open_step){0};
    }
    checks_settle();
}

void attribution_see(const struct trace_record *record)
{
    if (!history && !(history = calloc(1, sizeof *history)))
        return;
    switch (record->tag) {
    case TRACE_LAUNCH:
        launch_see(&record->launch);
        break;
    case TRACE_TIME:
        time_see(&record->time);
        break;
    case TRACE_CHECK:
        check_see(&record->check);
        break;
    case TRACE_STEP:
        step_see(&record->step);
        break;
    default:
        naming_see(record);
        break;
    }
}
