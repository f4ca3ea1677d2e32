#include "analyzer/ab/workload.h"

#include <stdlib.h>
#include <sys/param.h>

struct census {
    struct ab_run *run;
    const struct recording *recording;
    struct ab_workload *workload;
    uint64_t *launch_ns; /* by position in the recording */
    struct index use_index;
    number_list run_ns; /* of the shape that is being counted */
};

/* The kernels of one launch or library call. */
struct occurrence {
    const struct ab_launch *first, *end;
};

void ab_workload_add_tried(struct ab_workload *workload, uint32_t shape,
                           const struct trace_trial *trial)
{
    const uint64_t key[] = {shape, trial->first_launch, trial->last_launch};
    if (trial->first_launch &&
        index_add(&workload->tried_index, key, sizeof key) == workload->tried.count)
        *VECTOR_PUSH(workload->tried) =
            (struct ab_tried){shape, trial->first_launch, trial->last_launch};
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
        enum ab_steps basis = recording->process.stamped ? AB_STEPS_NONE : step_basis(step);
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

/* UNMEASURED unless every kernel has a time. */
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
    shape->count++;
    if (step_basis(step) == census->run->steps.items[step->group].basis)
        census_add_use(census, first->shape, step->group);
    if (!first->tried)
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
 * no more kernels than one that was tried. */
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

/* Of one shape's launches. Returns the most kernels that a tried occurrence has. */
static size_t launches_mark_tried(struct ab_launch *first, const struct ab_launch *end,
                                  const struct ab_workload *workload)
{
    size_t most = 0;
    VECTOR_EACH (tried, workload->tried) {
        if (tried->shape != first->shape)
            continue;
        size_t kernels = 0;
        for (struct ab_launch *launch = first; launch < end; launch++) {
            bool within = launch->id >= tried->first_launch && launch->id <= tried->last_launch;
            launch->tried |= within;
            kernels += within;
        }
        most = MAX(most, kernels);
    }
    return most;
}

/* Counts the shape of `first`, and returns the first launch of the next. */
static struct ab_launch *census_add_shape(struct census *census, struct ab_launch *first,
                                          const struct ab_launch *limit)
{
    struct ab_shape *shape = &census->run->shapes.items[first->shape];
    struct ab_launch *end = first;
    while (end < limit && end->shape == first->shape)
        end++;
    size_t tried_kernels = launches_mark_tried(first, end, census->workload);
    const struct ab_launch *launch = first;
    while (launch < end) {
        struct occurrence occurrence = occurrence_at(launch, end, tried_kernels);
        census_add(census, occurrence);
        launch = occurrence.end;
    }
    shape->run_ns = median_take(&census->run_ns);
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
    struct ab_launch *launch = census.workload->launches.items;
    const struct ab_launch *limit = launch + census.workload->launches.count;
    census.launch_ns = memory_zeroed(recording->launches.count, sizeof *census.launch_ns);
    VECTOR_EACH (interval, recording->intervals)
        if (interval->launch != NO_LAUNCH && !recording->process.stamped)
            census.launch_ns[interval->launch] += interval->end_ns - interval->start_ns;
    while (launch < limit)
        launch = census_add_shape(&census, launch, limit);
    free(census.launch_ns);
    free(census.run_ns.items);
    index_free(&census.use_index);
}

void ab_workload_measure(struct ab_workload *workload, struct ab_run *run,
                         const struct recording *recording)
{
    VECTOR_SORT(workload->launches, launch_compare);
    steps_measure(run, recording);
    if (workload->launches.count)
        census_take((struct census){.run = run, .recording = recording, .workload = workload});
    free(workload->launches.items);
    free(workload->tried.items);
    index_free(&workload->tried_index);
}
