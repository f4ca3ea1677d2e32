#include "analyzer/ab/run.h"

#include "analyzer/ab/workload.h"

#include <stdlib.h>
#include <sys/param.h>

#define FUNCTION_WIDTH 24

struct loading {
    struct ab_run *run;
    struct recording recording;
    struct ab_workload workload;
    uint32_t device; /* the last that was calibrated */
};

static const char *loading_string(struct loading *loading, trace_id id)
{
    return index_intern(&loading->run->strings, trace_reader_string(loading->recording.reader, id));
}

/* A candidate or a shape whose own record was lost is made up, so that its failure is not. */
static uint32_t run_add_entry(struct ab_run *run, uint32_t index)
{
    uint32_t number = index_add(&run->entry_index, &index, sizeof index);
    if (number == run->entries.count)
        *VECTOR_PUSH(run->entries) = (struct ab_entry){.index = index, .least_effect = NAN};
    return number;
}

static uint32_t run_add_shape(struct ab_run *run, uint32_t id)
{
    uint32_t number = index_add(&run->shape_index, &id, sizeof id);
    if (number == run->shapes.count)
        *VECTOR_PUSH(run->shapes) = (struct ab_shape){.run_ns = NAN, .run_steps = AB_STEPS_NONE};
    return number;
}

static void loading_add_candidate(struct loading *loading, const struct trace_candidate *record)
{
    uint32_t number = run_add_entry(loading->run, record->index);
    loading->run->entries.items[number] =
        (struct ab_entry){.index = record->index,
                          .name = loading_string(loading, record->name),
                          .file = loading_string(loading, record->file),
                          .fault = loading_string(loading, record->fault),
                          .least_effect = record->least_effect};
}

static void loading_add_shape(struct loading *loading, const struct trace_shape *record)
{
    struct ab_run *run = loading->run;
    uint32_t number = run_add_shape(run, record->id);
    struct ab_shape *shape = &run->shapes.items[number];
    shape->function = kernels_add(&run->functions, loading_string(loading, record->function));
    shape->sizes = loading_string(loading, record->sizes);
}

static void loading_add_trial(struct loading *loading, const struct trace_trial *record)
{
    struct ab_run *run = loading->run;
    struct ab_trial trial = {.record = *record,
                             .entry = run_add_entry(run, record->candidate),
                             .shape = run_add_shape(run, record->shape),
                             .reason = loading_string(loading, record->reason),
                             .unrechecked = loading_string(loading, record->unrechecked)};
    const uint32_t key[] = {trial.entry, trial.shape};
    uint32_t number = index_add(&run->trial_index, key, sizeof key);
    if (number >= run->trials.count)
        *VECTOR_PUSH(run->trials) = trial;
    else
        run->trials.items[number] = trial;
    ab_workload_add_tried(&loading->workload, trial.shape, record);
}

static void loading_add_launch(struct loading *loading, const struct trace_launch *launch)
{
    if (!launch->shape || launch->kind != TRACE_KERNEL)
        return;
    uint32_t shape = run_add_shape(loading->run, launch->shape);
    *VECTOR_PUSH(loading->workload.launches) = (struct ab_launch){
        launch->id, launch->step, launch->call, shape, .in_graph = launch->graph != 0};
}

static void loading_add_calibration(struct loading *loading, const struct trace_calibration *record)
{
    struct ab_run *run = loading->run;
    run->calibrated = true;
    run->flush_failed |= !record->is_cold;
    run->tick_ns = MAX(run->tick_ns, record->tick_ns);
    loading->device = record->device;
}

static void run_add_work(struct ab_run *run, const struct trace_work *work)
{
    const uint64_t key[] = {work->first_launch, work->last_launch};
    if (index_add(&run->work_index, key, sizeof key) == run->works.count)
        *VECTOR_PUSH(run->works) = *work;
}

static void loading_see(void *state, const struct trace_record *record)
{
    struct loading *loading = state;
    struct ab_run *run = loading->run;
    switch (record->tag) {
    case TRACE_LAUNCH:
        loading_add_launch(loading, &record->launch);
        break;
    case TRACE_CALIBRATION:
        loading_add_calibration(loading, &record->calibration);
        break;
    case TRACE_WORK:
        run_add_work(run, &record->work);
        break;
    case TRACE_CANDIDATE:
        loading_add_candidate(loading, &record->candidate);
        break;
    case TRACE_SHAPE:
        loading_add_shape(loading, &record->shape);
        break;
    case TRACE_TRIAL:
        loading_add_trial(loading, &record->trial);
        break;
    case TRACE_PAIR:
        *VECTOR_PUSH(run->pairs) = record->pair;
        break;
    default:
        break;
    }
}

static void loading_choose_device(struct loading *loading)
{
    struct ab_run *run = loading->run;
    VECTOR_EACH (device, loading->recording.devices)
        if (!run->device || device->ordinal == loading->device)
            run->device = loading_string(loading, device->name);
    run->ceilings = recording_ceilings(&loading->recording, loading->device);
}

static void run_name_all(struct ab_run *run)
{
    VECTOR_EACH (entry, run->entries) {
        char *number = string_format("(candidate %u)", entry->index);
        if (!entry->name)
            entry->name = entry->file ? entry->file : index_intern(&run->strings, number);
        free(number);
    }
    VECTOR_EACH (shape, run->shapes)
        if (!shape->function)
            shape->function = kernels_add(&run->functions, NULL);
    kernels_label(&run->functions, FUNCTION_WIDTH);
}

static void run_link_trials(struct ab_run *run)
{
    VECTOR_EACH (trial, run->trials)
        run->shapes.items[trial->shape].offered = true;
    VECTOR_EACH (trial, run->trials)
        run->shapes.items[trial->shape].offered &= !ab_trial_ended_run(trial);
}

static int pair_compare(const void *left, const void *right)
{
    const struct trace_pair *a = left, *b = right;
    return a->trial != b->trial ? COMPARE(a->trial, b->trial) : COMPARE(a->state, b->state);
}

void ab_run_load(struct ab_run *run, const part_list *parts)
{
    *run = (struct ab_run){.path = parts->items[0]};
    struct loading loading = {.run = run};
    recording_load(&loading.recording, parts, (struct observer){loading_see, &loading});
    summary_begin(&run->summary, BY_LAYER, &(struct step_selector){0}, NAMED_BY_NONE);
    summary_add(&run->summary, &loading.recording);
    run->headings = headings_make(&run->summary.groups);
    loading_choose_device(&loading);
    run_name_all(run);
    run_link_trials(run);
    VECTOR_SORT(run->pairs, pair_compare);
    ab_workload_measure(&loading.workload, run, &loading.recording);
    recording_free(&loading.recording);
}

const struct ab_trial *ab_run_trial(const struct ab_run *run, uint32_t entry, uint32_t shape)
{
    const uint32_t key[] = {entry, shape};
    uint32_t number = index_find(&run->trial_index, key, sizeof key);
    return number == INDEX_MISSING ? NULL : &run->trials.items[number];
}

const struct trace_work *ab_run_work(const struct ab_run *run, const struct ab_trial *trial)
{
    const uint64_t key[] = {trial->record.first_launch, trial->record.last_launch};
    uint32_t number = index_find(&run->work_index, key, sizeof key);
    return number == INDEX_MISSING ? NULL : &run->works.items[number];
}

const struct trace_pair *ab_run_pairs(const struct ab_run *run, const struct ab_trial *trial,
                                      uint32_t state, size_t *count)
{
    const struct trace_pair key = {.trial = trial->record.id, .state = state};
    const struct trace_pair *all = run->pairs.items;
    const struct trace_pair *first =
        all ? bsearch(&key, all, run->pairs.count, sizeof key, pair_compare) : NULL;
    *count = 0;
    if (!first)
        return NULL;
    while (first > all && pair_compare(first - 1, &key) == 0)
        first--;
    while (first + *count < all + run->pairs.count && pair_compare(first + *count, &key) == 0)
        ++*count;
    return first;
}

void ab_run_free(struct ab_run *run)
{
    headings_free(&run->headings);
    summary_free(&run->summary);
    free(run->entries.items);
    free(run->shapes.items);
    free(run->trials.items);
    free(run->pairs.items);
    free(run->works.items);
    free(run->steps.items);
    free(run->uses.items);
    kernels_free(&run->functions);
    index_free(&run->strings);
    index_free(&run->entry_index);
    index_free(&run->shape_index);
    index_free(&run->trial_index);
    index_free(&run->work_index);
}
