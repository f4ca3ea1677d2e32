#include "analyzer/ab/workload.h"

#include <stdlib.h>
#include <sys/param.h>

struct census {
    struct ab_run *run;
    const struct recording *recording;
    const struct ab_workload *workload;
    uint64_t *launch_ns; /* by position in the recording */
    struct index use_index;

    /* Of the shape that is being counted. */
    number_list run_ns, trial_ns[CACHE_STATES];
};

/* The kernels of one launch or library call. */
struct occurrence {
    const struct ab_launch *first, *end;
};

static int round_compare(const void *a, const void *b)
{
    return COMPARE(((const struct trace_sample *)a)->round,
                   ((const struct trace_sample *)b)->round);
}

static int discard_compare(const void *a, const void *b)
{
    return COMPARE(((const struct trace_discard *)a)->first_round,
                   ((const struct trace_discard *)b)->first_round);
}

static int sample_compare(const void *left, const void *right)
{
    const struct trace_sample *a = left, *b = right;
    return a->launch != b->launch ? COMPARE(a->launch, b->launch) : COMPARE(a->state, b->state);
}

static void samples_drop_discarded(struct ab_workload *workload)
{
    VECTOR_SORT(workload->samples, round_compare);
    VECTOR_SORT(workload->discards, discard_compare);
    size_t kept = 0, next = 0;
    VECTOR_EACH (sample, workload->samples) {
        const struct trace_discard *discards = workload->discards.items;
        while (next < workload->discards.count && discards[next].last_round < sample->round)
            next++;
        if (next == workload->discards.count || discards[next].first_round > sample->round)
            workload->samples.items[kept++] = *sample;
    }
    workload->samples.count = kept;
}

/* Leaves one sample, the median, for each launch and state. */
static void samples_reduce(struct ab_workload *workload)
{
    number_list durations = {0};
    size_t kept = 0;
    VECTOR_SORT(workload->samples, sample_compare);
    VECTOR_EACH (sample, workload->samples) {
        *VECTOR_PUSH(durations) = sample->duration_ns;
        bool more = sample + 1 < workload->samples.items + workload->samples.count;
        if (more && sample_compare(sample, sample + 1) == 0)
            continue;
        sample->duration_ns = numbers_median(&durations);
        workload->samples.items[kept++] = *sample;
        durations.count = 0;
    }
    workload->samples.count = kept;
    free(durations.items);
}

static enum ab_steps step_basis(const struct step *step)
{
    if (!step->has_times)
        return AB_STEPS_NONE;
    if (!step->recorded || step->record.examined || step->record.kind == TRACE_STARTUP)
        return AB_STEPS_EXAMINED;
    bool settled = step->record.warm && !step->record.last && !step->untimed_kernels;
    return settled ? AB_STEPS_WARM : AB_STEPS_UNSETTLED;
}

static void steps_measure(struct ab_run *run, const struct recording *recording)
{
    while (run->steps.count < run->summary.groups.count)
        *VECTOR_PUSH(run->steps) = (struct ab_step){.basis = AB_STEPS_NONE};
    VECTOR_EACH (step, recording->steps) {
        struct ab_step *mean = &run->steps.items[step->group];
        enum ab_steps basis = step_basis(step);
        if (basis < mean->basis)
            *mean = (struct ab_step){.basis = basis};
        if (basis > mean->basis)
            continue;
        mean->steps++;
        mean->wall_ns += (double)step_span_ns(step);
        mean->busy_ns += step->untimed_kernels ? NAN : (double)step->busy_ns;
    }
    VECTOR_EACH (mean, run->steps) {
        double steps = (double)mean->steps;
        mean->wall_ns = mean->basis < AB_STEPS_EXAMINED ? mean->wall_ns / steps : NAN;
        mean->busy_ns = mean->basis < AB_STEPS_NONE ? mean->busy_ns / steps : NAN;
    }
}

/* These two are UNMEASURED unless every kernel has a time. */
static uint64_t occurrence_trial_ns(const struct census *census, struct occurrence occurrence,
                                    uint32_t state)
{
    const struct ab_workload *workload = census->workload;
    uint64_t sum_ns = 0;
    if (!workload->samples.count)
        return UNMEASURED;
    for (const struct ab_launch *launch = occurrence.first; launch < occurrence.end; launch++) {
        const struct trace_sample key = {.launch = launch->id, .state = state};
        const struct trace_sample *sample = bsearch(
            &key, workload->samples.items, workload->samples.count, sizeof key, sample_compare);
        if (!sample)
            return UNMEASURED;
        sum_ns += sample->duration_ns;
    }
    return sum_ns;
}

static uint64_t occurrence_run_ns(const struct census *census, struct occurrence occurrence)
{
    uint64_t sum_ns = 0;
    for (const struct ab_launch *launch = occurrence.first; launch < occurrence.end; launch++) {
        uint64_t ns = census->launch_ns[recording_launch(census->recording, launch->id)];
        if (!ns)
            return UNMEASURED;
        sum_ns += ns;
    }
    return sum_ns;
}

static void census_add_use(struct census *census, uint32_t shape, uint32_t group)
{
    const uint32_t key[] = {shape, group};
    uint32_t number = index_add(&census->use_index, key, sizeof key);
    if (number == census->run->uses.count)
        *VECTOR_PUSH(census->run->uses) = (struct ab_use){shape, group, 0};
    census->run->uses.items[number].count++;
}

static void census_add_run_time(struct census *census, struct ab_shape *shape, uint64_t ns,
                                enum ab_steps basis)
{
    if (ns == UNMEASURED || basis > shape->run_steps)
        return;
    if (basis < shape->run_steps)
        census->run_ns.count = 0;
    shape->run_steps = basis;
    *VECTOR_PUSH(census->run_ns) = ns;
}

/* An occurrence that was tried ran in the cache that kshim left, so it has no time of the run's. */
static void census_add(struct census *census, struct occurrence occurrence)
{
    const struct recording *recording = census->recording;
    const struct ab_launch *first = occurrence.first;
    struct ab_shape *shape = &census->run->shapes.items[first->shape];
    const struct launch *launch =
        &recording->launches.items[recording_launch(recording, first->id)];
    const struct step *step = &recording->steps.items[launch->step];
    bool tried = first->id >= shape->first_launch && first->id <= shape->last_launch;
    shape->count++;
    if (step_basis(step) == census->run->steps.items[step->group].basis)
        census_add_use(census, first->shape, step->group);
    for (uint32_t state = 0; state < CACHE_STATES; state++) {
        uint64_t ns = occurrence_trial_ns(census, occurrence, state);
        if (ns != UNMEASURED)
            *VECTOR_PUSH(census->trial_ns[state]) = ns;
        tried |= ns != UNMEASURED;
    }
    if (!tried)
        census_add_run_time(census, shape, occurrence_run_ns(census, occurrence), step_basis(step));
}

/* Empties the list. */
static double median_take(number_list *numbers)
{
    double median = numbers->count ? (double)numbers_median(numbers) : NAN;
    numbers->count = 0;
    return median;
}

/* A graph that runs twice in a step repeats its calls there, so in a graph a call is taken to have
 * no more kernels than the one that was tried. */
static struct occurrence occurrence_at(const struct ab_launch *first, const struct ab_launch *limit,
                                       size_t tried_kernels)
{
    const struct ab_launch *end = first + 1;
    if (first->in_graph && tried_kernels)
        limit = first + MIN(tried_kernels, (size_t)(limit - first));
    while (first->call && end < limit && end->call == first->call && end->step == first->step)
        end++;
    return (struct occurrence){first, end};
}

/* Counts the shape of `launch`, and returns the first launch of the next. */
static const struct ab_launch *census_add_shape(struct census *census,
                                                const struct ab_launch *launch,
                                                const struct ab_launch *limit)
{
    struct ab_shape *shape = &census->run->shapes.items[launch->shape];
    const struct ab_launch *end = launch;
    size_t tried_kernels = 0;
    for (; end < limit && end->shape == launch->shape; end++)
        tried_kernels += end->id >= shape->first_launch && end->id <= shape->last_launch;
    while (launch < end) {
        struct occurrence occurrence = occurrence_at(launch, end, tried_kernels);
        census_add(census, occurrence);
        launch = occurrence.end;
    }
    shape->run_ns = median_take(&census->run_ns);
    for (size_t state = 0; state < CACHE_STATES; state++)
        shape->trial_ns[state] = median_take(&census->trial_ns[state]);
    return end;
}

static int launch_compare(const void *left, const void *right)
{
    const struct ab_launch *a = left, *b = right;
    if (a->shape != b->shape)
        return COMPARE(a->shape, b->shape);
    if (a->step != b->step)
        return COMPARE(a->step, b->step);
    return a->call != b->call ? COMPARE(a->call, b->call) : COMPARE(a->id, b->id);
}

static void census_take(struct census census)
{
    const struct recording *recording = census.recording;
    const struct ab_launch *launch = census.workload->launches.items;
    const struct ab_launch *limit = launch + census.workload->launches.count;
    census.launch_ns = memory_zeroed(recording->launches.count, sizeof *census.launch_ns);
    VECTOR_EACH (interval, recording->intervals)
        if (interval->launch != NO_LAUNCH)
            census.launch_ns[interval->launch] += interval->end_ns - interval->start_ns;
    while (launch < limit)
        launch = census_add_shape(&census, launch, limit);
    free(census.launch_ns);
    free(census.run_ns.items);
    for (size_t state = 0; state < CACHE_STATES; state++)
        free(census.trial_ns[state].items);
    index_free(&census.use_index);
}

void ab_workload_measure(struct ab_workload *workload, struct ab_run *run,
                         const struct recording *recording)
{
    samples_drop_discarded(workload);
    samples_reduce(workload);
    VECTOR_SORT(workload->launches, launch_compare);
    steps_measure(run, recording);
    if (workload->launches.count)
        census_take((struct census){.run = run, .recording = recording, .workload = workload});
    free(workload->launches.items);
    free(workload->samples.items);
    free(workload->discards.items);
}
