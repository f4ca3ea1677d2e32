#include "analyzer/recording.h"

#include <stdlib.h>
#include <sys/param.h>

#define MAX_RANGE_DEPTH 64

uint32_t recording_add_site(struct recording *recording, struct site site)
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

static const char *recording_layer(struct recording *recording, trace_id id)
{
    while (recording->layers.count <= id)
        *VECTOR_PUSH(recording->layers) = NULL;
    const char **layer = &recording->layers.items[id];
    if (!*layer)
        *layer = index_intern(&recording->names, trace_reader_string(recording->reader, id));
    return *layer;
}

static void recording_add_launch(struct recording *recording, const struct trace_launch *launch)
{
    /* A kind from a later release is at least not a kernel. */
    uint32_t kind = launch->kind <= TRACE_MEMSET ? launch->kind : TRACE_COPY;
    struct site site = {recording_layer(recording, launch->layer), kind, launch->name,
                        .stack = launch->stack};
    if (site.layer) {
        site.named_by = NAMED_BY_CHECKPOINT;
        site.weight =
            launch->named_by == TRACE_NAMED_BY_FIRST_WEIGHT ? WEIGHT_OPEN_ENDED : WEIGHT_WHOLE;
    }
    struct step *step = recording_add_step(recording, launch->step);
    *VECTOR_PUSH(recording->launches) =
        (struct launch){.id = launch->id,
                        .step = (uint32_t)(step - recording->steps.items),
                        .site = recording_add_site(recording, site),
                        .altered = launch->altered,
                        .in_graph = launch->graph != 0,
                        .range = launch->range <= recording->ranges.count ? launch->range : 0,
                        .thread = launch->thread};
    if (launch->call)
        *VECTOR_PUSH(recording->calls) =
            (struct call_launch){launch->call, .launch_id = launch->id};
    step->has_weights |= site.layer != NULL;
    recording->kernels += kind == TRACE_KERNEL;
    recording->memsets += kind == TRACE_MEMSET;
    recording->copies += kind != TRACE_KERNEL && kind != TRACE_MEMSET;
}

static void recording_add_time(struct recording *recording, const struct trace_time *time)
{
    struct interval interval = {
        .start_ns = time->start_ns, .end_ns = time->end_ns, .more = time->launch ? time->more : 0};
    interval.launch_id = time->launch;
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

/* A range that is nested too deeply takes its parent's place. */
static void recording_add_range(struct recording *recording, const struct trace_range *record)
{
    if (record->id != recording->ranges.count + 1)
        return;
    struct range range = {record->parent < record->id ? record->parent : 0, 0,
                          trace_reader_string(recording->reader, record->text)};
    const struct range *parent = range.parent ? &recording->ranges.items[range.parent - 1] : NULL;
    if (parent && (range.depth = parent->depth + 1) >= MAX_RANGE_DEPTH)
        range = (struct range){parent->parent, parent->depth, range.text};
    *VECTOR_PUSH(recording->ranges) = range;
}

static void recording_add_weight(struct recording *recording, const struct trace_weight *record)
{
    const char *layer = recording_layer(recording, record->layer);
    uint32_t number = index_add(&recording->weight_index, &layer, sizeof layer);
    if (number == recording->weights.count)
        (void)VECTOR_PUSH(recording->weights);
    recording->weights.items[number] =
        (struct weight){recording_layer(recording, record->follower), record->pointed_at};
}

void recording_add_what_if(struct recording *recording, const struct trace_what_if *record)
{
    uint32_t number = index_add(&recording->what_if_index, &record->index, sizeof record->index);
    if (number >= recording->what_ifs.count)
        *VECTOR_PUSH(recording->what_ifs) = *record;
    else
        recording->what_ifs.items[number] = *record;
}

static void recording_add_blame(struct recording *recording, const struct trace_blame *record)
{
    struct step *step = recording_add_step(recording, record->step);
    if (!step->blamed)
        *VECTOR_PUSH(recording->blames) = *record;
    step->blamed = true;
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
        recording_add_step(recording, record->skip.step)->attempted |=
            record->skip.feature == TRACE_SHADOW;
        break;
    case TRACE_RERUN:
        *VECTOR_PUSH(recording->reruns) = record->rerun;
        recording_add_step(recording, record->rerun.step)->attempted = true;
        break;
    case TRACE_PARAMETER:
        *VECTOR_PUSH(recording->parameters) = record->parameter;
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
    case TRACE_RANGE:
        recording_add_range(recording, &record->range);
        break;
    case TRACE_WEIGHT:
        recording_add_weight(recording, &record->weight);
        break;
    case TRACE_BLAME:
        recording_add_blame(recording, &record->blame);
        break;
    case TRACE_SOURCE:
        *VECTOR_PUSH(recording->sources) = record->source;
        break;
    case TRACE_PROBE:
        *VECTOR_PUSH(recording->probes) = record->probe;
        break;
    case TRACE_ECHO:
        *VECTOR_PUSH(recording->echoes) = record->echo;
        break;
    case TRACE_KEPT:
        *VECTOR_PUSH(recording->kept) = record->kept;
        break;
    case TRACE_WHAT_IF:
        recording_add_what_if(recording, &record->what_if);
        break;
    case TRACE_CANDIDATE:
        recording->has_candidates = true;
        break;
    case TRACE_COST:
        recording->cost = record->cost;
        break;
    case TRACE_DROPS:
        recording->drops = record->drops;
        break;
    case TRACE_END:
        recording->drops.records = record->end.dropped;
        break;
    default:
        timing_records_add(&recording->timing, record);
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

/* A time whose launch was dropped, or cut off, belongs to no step and is left out. */
static void recording_link_times(struct recording *recording)
{
    struct launch *launch = NULL;
    size_t kept = 0;
    VECTOR_EACH (time, recording->intervals) {
        launch = recording_find_launch(recording, time->launch_id, launch);
        if (!launch)
            continue;
        launch->timed |= !time->more;
        recording->intervals.items[kept++] = (struct interval){
            time->start_ns, time->end_ns, .launch = (uint32_t)(launch - recording->launches.items),
            .more = time->more};
    }
    recording->intervals.count = kept;
}

static int step_compare(const void *left, const void *right)
{
    const struct step *const *a = left, *const *b = right;
    return COMPARE((*a)->record.index, (*b)->record.index);
}

static void recording_link_steps(struct recording *recording)
{
    struct index threads = {0};
    VECTOR(struct step *) latest = {0}; /* by thread */
    VECTOR_EACH (step, recording->steps)
        *VECTOR_PUSH(recording->ordered_steps) = step;
    VECTOR_SORT(recording->ordered_steps, step_compare);
    VECTOR_EACH (entry, recording->ordered_steps) {
        uint32_t thread = index_add(&threads, &(*entry)->record.thread, sizeof(uint32_t));
        while (thread >= latest.count)
            *VECTOR_PUSH(latest) = entry > recording->ordered_steps.items ? entry[-1] : NULL;
        struct step *previous = latest.items[thread];
        (*entry)->previous = previous;
        if (previous && previous->record.thread == (*entry)->record.thread)
            previous->next = *entry;
        latest.items[thread] = *entry;
    }
    index_free(&threads);
    free(latest.items);
}

void recording_index_steps(struct recording *recording)
{
    if (!recording->by_step)
        recording->by_step = memory_zeroed(recording->launches.count, sizeof *recording->by_step);
    VECTOR_EACH (step, recording->steps)
        step->launch_count = 0;
    VECTOR_EACH (launch, recording->launches)
        recording->steps.items[launch->step].launch_count++;
    size_t total = 0;
    VECTOR_EACH (step, recording->steps) {
        step->launches_from = total;
        total += step->launch_count;
        step->launch_count = 0;
    }
    for (uint32_t i = 0; i < recording->launches.count; i++) {
        struct step *step = &recording->steps.items[recording->launches.items[i].step];
        recording->by_step[step->launches_from + step->launch_count++] = i;
    }
}

void recording_load(struct recording *recording, const char *path)
{
    recording_load_observed(recording, path, (struct observer){0});
}

void recording_load_observed(struct recording *recording, const char *path,
                             struct observer observer)
{
    *recording = (struct recording){.reader = memory_require(trace_reader_open(path))};
    recording_add_site(recording, (struct site){.kind = UINT32_MAX}); /* UNHOOKED_SITE */
    for (const struct trace_record *record; (record = trace_reader_next(recording->reader));) {
        recording_add(recording, record);
        if (observer.see)
            observer.see(observer.state, record);
        recording->records++;
    }
    recording->dropped += recording->drops.records;
    VECTOR_SORT(recording->launches, launch_compare);
    recording_link_times(recording);
    recording_link_timing(recording);
    recording_link_steps(recording);
    recording_index_steps(recording);
    recording_link_calls(recording);
}

uint32_t recording_rename(struct recording *recording, uint32_t number, const char *layer,
                          enum named_by source)
{
    struct site site = recording->sites.items[number];
    site.layer = layer;
    site.named_by = source;
    return recording_add_site(recording, site);
}

void cost_add(struct trace_cost *sum, const struct trace_cost *more)
{
    sum->elapsed_ns += more->elapsed_ns;
    sum->paused_ns += more->paused_ns;
    sum->hook_ns += more->hook_ns;
    sum->stamp_ns += more->stamp_ns;
    sum->first_ns += more->first_ns;
    sum->writer_ns += more->writer_ns;
    sum->stamps += more->stamps;
    sum->counted_kernels += more->counted_kernels;
    sum->counted_copies += more->counted_copies;
    sum->counted_memsets += more->counted_memsets;
    sum->lost_steps += more->lost_steps;
    sum->tick_ns = MAX(sum->tick_ns, more->tick_ns);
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
    timing_records_free(&recording->timing);
    free(recording->checks.items);
    free(recording->reruns.items);
    free(recording->parameters.items);
    free(recording->due.items);
    free(recording->skips.items);
    free(recording->devices.items);
    free(recording->notes.items);
    free(recording->blames.items);
    free(recording->sources.items);
    free(recording->probes.items);
    free(recording->echoes.items);
    free(recording->kept.items);
    free(recording->what_ifs.items);
    free(recording->by_step);
    free(recording->ranges.items);
    free(recording->weights.items);
    free(recording->layers.items);
    free(recording->families.items);
    naming_free(&recording->naming);
    index_free(&recording->names);
    index_free(&recording->weight_index);
    index_free(&recording->site_index);
    index_free(&recording->step_index);
    index_free(&recording->what_if_index);
}

const struct step *recording_step(struct recording *recording, uint64_t index)
{
    return &recording->steps.items[index_add(&recording->step_index, &index, sizeof index)];
}

uint32_t recording_launch(const struct recording *recording, uint64_t id)
{
    const struct launch *launch = recording_find_launch(recording, id, NULL);
    return launch ? (uint32_t)(launch - recording->launches.items) : NO_LAUNCH;
}
