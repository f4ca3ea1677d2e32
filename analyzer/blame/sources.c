/* Ties each source of the chosen steps to its layer, and finds the kernels that have none. */
#include "analyzer/blame/blame.h"

#include <stdlib.h>

/* The GPU time of the chosen steps. A launch counts for the mean of its like in the timed steps. */
struct survey {
    struct blame *blame;
    struct index portions; /* by group, layer and kernel */
    VECTOR(double) mean_ns;
    double all_ns, measured_ns, no_reference_ns, not_probed_ns;
};

/* A call may end in a kernel that only adds up, and has no name. */
static uint32_t source_launch(const struct recording *recording, const struct trace_source *record)
{
    uint32_t last = recording_launch(recording, record->launch);
    uint32_t first = recording_launch(recording, record->first_launch);
    if (last == NO_LAUNCH || first == NO_LAUNCH)
        return last == NO_LAUNCH ? first : last;
    bool first_is_better =
        !recording_site(recording, last)->layer && recording_site(recording, first)->layer;
    return first_is_better ? first : last;
}

static struct kernel *launch_kernel(struct blame *blame, uint32_t launch)
{
    return evidence_kernel(&blame->summary.evidence, &blame->recording,
                           recording_site(&blame->recording, launch));
}

static struct source *source_make(struct blame *blame, const struct blamed_step *step,
                                  const struct trace_source *record)
{
    struct evidence *evidence = &blame->summary.evidence;
    struct source *source = memory_zeroed(1, sizeof *source);
    uint32_t launch = source_launch(&blame->recording, record);
    *source = (struct source){
        .record = *record,
        .step = step,
        .kernel = launch == NO_LAUNCH ? NULL : launch_kernel(blame, launch),
        .function = evidence_string(evidence, &blame->recording, record->function),
    };
    if (!source->kernel)
        source->kernel = kernels_add(&evidence->kernels, source->function);
    const char *weight = blame_string(blame, record->weight);
    source->layer = blame_add_layer(blame, launch, weight ? weight : source->kernel->name);
    return source;
}

static int source_compare(const void *left, const void *right)
{
    const struct source *const *a = left, *const *b = right;
    return COMPARE((*a)->record.launch, (*b)->record.launch);
}

static void steps_take_sources(struct blame *blame)
{
    struct index steps = {0}, launches = {0};
    VECTOR_EACH (step, blame->steps)
        index_add(&steps, &step->record->step, sizeof step->record->step);
    VECTOR_EACH (record, blame->recording.sources) {
        uint32_t number = index_find(&steps, &record->step, sizeof record->step);
        size_t known = launches.keys.count;
        if (number >= blame->steps.count ||
            index_add(&launches, &record->launch, sizeof record->launch) < known)
            continue;
        struct blamed_step *step = &blame->steps.items[number];
        struct source *source = *VECTOR_PUSH(step->sources) = source_make(blame, step, record);
        if (record->launch == step->record->output)
            step->output = source;
    }
    VECTOR_EACH (kept, blame->recording.kept) {
        uint32_t number = index_find(&steps, &kept->step, sizeof kept->step);
        if (number < blame->steps.count && !kept->source)
            blame->steps.items[number].next_watched = true;
    }
    index_free(&steps);
    index_free(&launches);
}

static void survey_take_times(struct survey *survey)
{
    VECTOR_EACH (portion, survey->blame->summary.coverage.portions) {
        const uintptr_t key[] = {portion->group, (uintptr_t)portion->subject.layer,
                                 (uintptr_t)portion->kernel};
        uint64_t timed = portion->launches - portion->untimed_launches;
        if (index_add(&survey->portions, key, sizeof key) == survey->mean_ns.count)
            *VECTOR_PUSH(survey->mean_ns) = timed ? (double)portion->time_ns / (double)timed : 0;
    }
}

static double survey_time(struct survey *survey, const struct step *step, uint32_t launch,
                          const struct kernel *kernel)
{
    struct blame *blame = survey->blame;
    const char *layer = recording_site(&blame->recording, launch)->layer;
    const uintptr_t key[] = {step->group,
                             (uintptr_t)index_intern(&blame->summary.evidence.strings, layer),
                             (uintptr_t)kernel};
    uint32_t number = index_find(&survey->portions, key, sizeof key);
    return number < survey->mean_ns.count ? survey->mean_ns.items[number] : 0;
}

/* By this step or, as in a large model, by another. */
static bool place_is_measured(const struct blame *blame, size_t place, const struct source *source)
{
    VECTOR_EACH (step, blame->steps)
        if (place < step->sources.count && step->sources.items[place]->layer == source->layer &&
            !step->sources.items[place]->record.reason)
            return true;
    return !source->record.reason;
}

static void layer_add_gap(struct blame *blame, uint32_t launch, struct kernel *kernel)
{
    uint32_t number = blame_add_layer(blame, launch, NULL);
    struct layer *layer = &blame->layers.items[number];
    VECTOR_EACH (known, layer->no_reference)
        if (*known == kernel)
            return;
    *VECTOR_PUSH(layer->no_reference) = kernel;
}

static bool source_holds(const struct source *source, uint64_t id)
{
    return id == source->record.launch ||
           (source->record.first_launch && id >= source->record.first_launch);
}

/* Transfers have no error, and nor does what follows the output matter to it. */
static void survey_step(struct survey *survey, const struct blamed_step *step)
{
    const struct recording *recording = &survey->blame->recording;
    size_t next = 0, gaps = 0;
    for (size_t place = 0; place < step->step->launch_count; place++) {
        uint32_t launch = step_launch(recording, step->step, place);
        uint64_t id = recording->launches.items[launch].id;
        struct kernel *kernel = launch_kernel(survey->blame, launch);
        double time_ns = survey_time(survey, step->step, launch, kernel);
        while (next < step->sources.count && step->sources.items[next]->record.launch < id)
            next++;
        struct source *source = next < step->sources.count ? step->sources.items[next] : NULL;
        survey->all_ns += time_ns;
        if (source && source_holds(source, id)) {
            source->gaps_before = gaps;
            if (place_is_measured(survey->blame, next, source))
                survey->measured_ns += time_ns;
            else
                survey->not_probed_ns += time_ns;
        } else if (kernel && id < step->record->first_launch) {
            survey->not_probed_ns += time_ns;
        } else if (kernel && id <= step->record->output) {
            gaps++;
            survey->no_reference_ns += time_ns;
            layer_add_gap(survey->blame, launch, kernel);
        }
    }
}

void sources_gather(struct blame *blame)
{
    struct survey survey = {.blame = blame};
    steps_take_sources(blame);
    survey_take_times(&survey);
    VECTOR_EACH (step, blame->steps)
        VECTOR_SORT(step->sources, source_compare);
    VECTOR_EACH (step, blame->steps)
        survey_step(&survey, step);
    double all_ns = survey.all_ns > 0 ? survey.all_ns : NAN;
    blame->measured = survey.measured_ns / all_ns;
    blame->no_reference = survey.no_reference_ns / all_ns;
    blame->not_probed = survey.not_probed_ns / all_ns;
    index_free(&survey.portions);
    free(survey.mean_ns.items);
}
