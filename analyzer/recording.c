#include "analyzer/recording.h"

#include <stdlib.h>

static uint32_t recording_add_site(struct recording *recording, struct site site)
{
    uint32_t number = index_add(&recording->site_index, &site, sizeof site);
    if (number == recording->sites.count)
        *VECTOR_PUSH(recording->sites) = site;
    return number;
}

static struct step *recording_add_step(struct recording *recording, uint64_t index)
{
    uint32_t *number = &recording->latest_step;
    if (!recording->steps.count || recording->steps.items[*number].record.index != index)
        *number = index_add(&recording->step_index, &index, sizeof index);
    if (*number == recording->steps.count) {
        struct trace_step record = {.index = index,
                                    .kind = index ? STEP_UNFINISHED : TRACE_STARTUP};
        *VECTOR_PUSH(recording->steps) = (struct step){.record = record};
    }
    return &recording->steps.items[*number];
}

static void recording_add_launch(struct recording *recording, const struct trace_launch *launch)
{
    /* A kind from a later release is at least not a kernel. */
    uint32_t kind = launch->kind <= TRACE_MEMSET ? launch->kind : TRACE_COPY;
    uint32_t site = recording_add_site(
        recording, (struct site){kind, launch->name, launch->layer, launch->stack});
    struct step *step = recording_add_step(recording, launch->step);
    *VECTOR_PUSH(recording->launches) = (struct launch){
        .id = launch->id, .step = (uint32_t)(step - recording->steps.items), .site = site};
    if (launch->call)
        *VECTOR_PUSH(recording->calls) = (struct call_site){launch->call, site};
    step->kernels += kind == TRACE_KERNEL;
    step->untimed_kernels += kind == TRACE_KERNEL;
    recording->kernels += kind == TRACE_KERNEL;
    recording->memsets += kind == TRACE_MEMSET;
    recording->copies += kind != TRACE_KERNEL && kind != TRACE_MEMSET;
}

static void recording_add_time(struct recording *recording, const struct trace_time *time)
{
    struct interval interval = {.start_ns = time->start_ns, .end_ns = time->end_ns};
    interval.launch = time->launch;
    recording->unhooked_kernels += !time->launch && time->kind == TRACE_KERNEL;
    if (time->end_ns < time->start_ns || time->end_ns > INT64_MAX)
        recording->dropped++;
    else if (time->launch)
        *VECTOR_PUSH(recording->intervals) = interval;
    else
        *VECTOR_PUSH(recording->unhooked) = interval;
}

static void recording_end_step(struct recording *recording, const struct trace_step *record)
{
    struct step *step = recording_add_step(recording, record->index);
    step->record = *record;
    step->recorded = true;
}

static void recording_add(struct recording *recording, const struct trace_record *record)
{
    switch (record->tag) {
    case TRACE_PROCESS:
        recording->process = record->process;
        recording->has_process = true;
        break;
    case TRACE_DEVICE:
        *VECTOR_PUSH(recording->devices) = record->device;
        break;
    case TRACE_LAUNCH:
        recording_add_launch(recording, &record->launch);
        break;
    case TRACE_TIME:
        recording_add_time(recording, &record->time);
        break;
    case TRACE_STEP:
        recording_end_step(recording, &record->step);
        break;
    case TRACE_CHECK:
        *VECTOR_PUSH(recording->checks) = record->check;
        recording_add_step(recording, record->check.step)->checked = true;
        break;
    case TRACE_SAMPLE:
        if (record->sample.state < CACHE_STATES)
            *VECTOR_PUSH(recording->samples) = record->sample;
        break;
    case TRACE_SKIP:
        *VECTOR_PUSH(recording->skips) = record->skip;
        recording_add_step(recording, record->skip.step);
        break;
    case TRACE_MEMORY:
        recording->allocations += !record->memory.freed;
        break;
    case TRACE_NOTE:
        *VECTOR_PUSH(recording->notes) = record->note.text;
        break;
    case TRACE_TOTALS:
        recording->totals = record->totals;
        recording->has_totals = true;
        break;
    case TRACE_END:
        recording->dropped += record->end.dropped;
        break;
    default:
        break;
    }
}

static int launch_compare(const void *a, const void *b)
{
    return COMPARE(((const struct launch *)a)->id, ((const struct launch *)b)->id);
}

/* Times mostly come in the order of their launches, so `previous` saves the search. */
static struct launch *recording_find_launch(const struct recording *recording, uint64_t id,
                                            struct launch *previous)
{
    struct launch key = {.id = id}, *launches = recording->launches.items;
    size_t count = recording->launches.count;
    if (previous && previous + 1 < launches + count && previous[1].id == id)
        return previous + 1;
    return count ? bsearch(&key, launches, count, sizeof key, launch_compare) : NULL;
}

static void step_cover(struct step *step, const struct interval *interval)
{
    if (!step->has_times || interval->start_ns < step->start_ns)
        step->start_ns = interval->start_ns;
    if (interval->end_ns > step->end_ns)
        step->end_ns = interval->end_ns;
    step->has_times = true;
}

/* A time whose launch was dropped, or cut off, belongs to no step and is left out. */
static void recording_link_times(struct recording *recording)
{
    struct launch *launch = NULL;
    size_t kept = 0;
    VECTOR_EACH (time, recording->intervals) {
        launch = recording_find_launch(recording, time->launch, launch);
        if (!launch)
            continue;
        struct step *step = &recording->steps.items[launch->step];
        if (!launch->timed && recording->sites.items[launch->site].kind == TRACE_KERNEL)
            step->untimed_kernels--;
        launch->timed = true;
        step_cover(step, time);
        recording->intervals.items[kept++] = (struct interval){
            time->start_ns, time->end_ns, .step = launch->step, .site = launch->site};
    }
    recording->intervals.count = kept;
}

static int sample_compare(const void *left, const void *right)
{
    const struct trace_sample *a = left, *b = right;
    return a->launch != b->launch ? COMPARE(a->launch, b->launch) : COMPARE(a->state, b->state);
}

static void recording_link_samples(struct recording *recording)
{
    number_list durations = {0};
    VECTOR_SORT(recording->samples, sample_compare);
    VECTOR_EACH (sample, recording->samples) {
        *VECTOR_PUSH(durations) = sample->duration_ns;
        bool more = sample + 1 < recording->samples.items + recording->samples.count;
        if (more && sample_compare(sample, sample + 1) == 0)
            continue;
        const struct launch *launch = recording_find_launch(recording, sample->launch, NULL);
        if (launch) {
            *VECTOR_PUSH(recording->replays) =
                (struct replay){launch, sample->state, numbers_median(&durations)};
            recording->steps.items[launch->step].sampled = true;
        }
        durations.count = 0;
    }
    free(durations.items);
}

static int call_compare(const void *left, const void *right)
{
    const struct call_site *a = left, *b = right;
    return a->call != b->call ? COMPARE(a->call, b->call) : COMPARE(a->site, b->site);
}

static void recording_link_calls(struct recording *recording)
{
    size_t kept = 0;
    VECTOR_SORT(recording->calls, call_compare);
    VECTOR_EACH (call, recording->calls)
        if (!kept || call_compare(&recording->calls.items[kept - 1], call) != 0)
            recording->calls.items[kept++] = *call;
    recording->calls.count = kept;
}

static int step_compare(const void *left, const void *right)
{
    const struct step *const *a = left, *const *b = right;
    return COMPARE((*a)->record.index, (*b)->record.index);
}

void recording_load(struct recording *recording, const char *path)
{
    *recording = (struct recording){.reader = memory_require(trace_reader_open(path))};
    recording_add_site(recording, (struct site){.kind = UINT32_MAX}); /* UNHOOKED_SITE */
    for (const struct trace_record *record; (record = trace_reader_next(recording->reader));) {
        recording_add(recording, record);
        recording->records++;
    }
    VECTOR_SORT(recording->launches, launch_compare);
    recording_link_times(recording);
    recording_link_samples(recording);
    recording_link_calls(recording);
    VECTOR_EACH (step, recording->steps)
        *VECTOR_PUSH(recording->ordered_steps) = step;
    VECTOR_SORT(recording->ordered_steps, step_compare);
}

void recording_free(struct recording *recording)
{
    trace_reader_close(recording->reader);
    free(recording->sites.items);
    free(recording->steps.items);
    free(recording->ordered_steps.items);
    free(recording->launches.items);
    free(recording->calls.items);
    free(recording->intervals.items);
    free(recording->unhooked.items);
    free(recording->replays.items);
    free(recording->samples.items);
    free(recording->checks.items);
    free(recording->skips.items);
    free(recording->devices.items);
    free(recording->notes.items);
    index_free(&recording->site_index);
    index_free(&recording->step_index);
}

const struct step *recording_step(struct recording *recording, uint64_t index)
{
    return &recording->steps.items[index_add(&recording->step_index, &index, sizeof index)];
}

const struct call_site *recording_call_sites(const struct recording *recording, uint64_t call,
                                             size_t *count)
{
    const struct call_site *calls = recording->calls.items;
    size_t first = 0, end = recording->calls.count;
    while (first < end) {
        size_t middle = first + (end - first) / 2;
        if (calls[middle].call < call)
            first = middle + 1;
        else
            end = middle;
    }
    while (end < recording->calls.count && calls[end].call == call)
        end++;
    *count = end - first;
    return *count ? &calls[first] : NULL;
}
