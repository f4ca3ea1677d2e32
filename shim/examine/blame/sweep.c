#include "shim/examine/blame/sweep.h"

#include "shim/examine/blame/kept.h"
#include "shim/examine/blame/ladder.h"
#include "shim/examine/blame/noise.h"
#include "shim/program/config.h"
#include "shim/program/recorder.h"
#include "shim/replay/pause.h"
#include "traces/layers.h"

#include <stdlib.h>

static const char HOST_READ[] =
    "the host read device data between it and the output, so with other "
    "numbers the program might have launched other work";

static const char LEFT_OUT[] = "it was left to other steps, to keep within KSHIM_MAX_PAUSE";

struct sweep {
    struct tape *tape;
    struct sources sources;
    struct meter meter;
    struct source_errors *errors;
    struct trace_blame record;
    uint64_t deadline_ns;
    size_t first_source;
    size_t next; /* memory is as the unaltered entries before this one left it */
};

static const char *entry_survey(struct sweep *sweep, bool is_source)
{
    const struct tape *tape = sweep->tape;
    const struct tape_entry *entry = &tape->entries[sweep->next];
    bool has_no_rule = !is_source && !entry->launch.call && entry->role == TAPE_PROGRAMS;
    bool strayed = false;
    CUresult result =
        has_no_rule ? kept_learn(tape, sweep->next) : tape_play(tape, sweep->next, sweep->next + 1);
    sweep->next++;
    if (result || (result = undo_find_strays(&tape->undo, &entry->launch, &strayed)))
        return driver_error(result);
    return strayed ? UNDO_UNSAVED : clock_ns() > sweep->deadline_ns ? PAUSE_TOO_LONG : NULL;
}

/* The first replay alters nothing. It finds the sources, and makes sure that no launch changes
 * memory that cannot be taken back, not even for a while. */
static const char *tape_survey(struct sweep *sweep)
{
    const struct tape *tape = sweep->tape;
    const char *reason = NULL;
    while (!reason && sweep->next < tape->count) {
        bool is_source;
        size_t end =
            sources_take(&sweep->sources, tape, sweep->next, &sweep->errors->plan, &is_source);
        if (is_source && sweep->sources.items[sweep->sources.count - 1].is_unsaved)
            reason = UNDO_UNSAVED;
        while (!reason && sweep->next < end)
            reason = entry_survey(sweep, is_source);
    }
    return reason ? reason : sources_choose_output(&sweep->sources, tape);
}

static bool errors_need_probes(const struct source_errors *errors)
{
    bool needed = errors->own.is_known && errors->own.count;
    for (int i = 0; i < PRECISION_COUNT; i++)
        needed |= errors->rounded[i].is_known;
    return needed;
}

static CUresult source_blame(struct sweep *sweep, size_t index)
{
    struct source *source = &sweep->sources.items[index];
    CUresult result = tape_play(sweep->tape, sweep->next, source->first);
    if (!result)
        result = errors_take(sweep->errors, source, sweep->tape, sweep->deadline_ns);
    sweep->next = source->end;
    if (result || !errors_need_probes(sweep->errors))
        return result;
    if (index < sweep->sources.first_sound) {
        source->record.reason = recorder_string(HOST_READ);
        return CUDA_SUCCESS;
    }
    result = meter_advance(&sweep->meter, source->end);
    return result ? result
                  : ladder_probe(&sweep->meter, index, sweep->errors, sweep->record.noise_floor,
                                 sweep->deadline_ns);
}

/* The first source after the layers of the blocks before this one's. */
static size_t block_start(const struct sources *sources, size_t index)
{
    const char *block = NULL;
    for (; index; index--) {
        const char *layer = recorder_text(sources->items[index - 1].subject.layer);
        if (layer && block && !layers_share_block(layer, block))
            break;
        block = block ? block : layer;
    }
    return index;
}

/* Where time ran out, the next step takes over, from the start of the block so that no layer is
 * split. Returns 0 if there is no need of that, or no use. */
static size_t sources_blame(struct sweep *sweep)
{
    const char *reason = NULL;
    size_t resume = 0, first = sweep->first_source;
    for (size_t i = 0; i <= sweep->sources.output; i++) {
        struct trace_source *record = &sweep->sources.items[i].record;
        if (!reason && i >= first)
            reason = pause_error(source_blame(sweep, i));
        record->step = sweep->record.step;
        if (reason || i < first)
            record->reason = recorder_string(reason ? reason : LEFT_OUT);
        recorder_add(&(struct trace_record){.tag = TRACE_SOURCE, .source = *record});
        if (!reason && i >= first && clock_ns() > sweep->deadline_ns) {
            size_t start = block_start(&sweep->sources, i);
            resume = start > first ? start : i > first ? i : 0;
            reason = PAUSE_TOO_LONG;
        }
    }
    return resume;
}

static void output_describe(struct sweep *sweep)
{
    const struct source *source = &sweep->sources.items[sweep->sources.output];
    const struct view *view = &sources_output(&sweep->sources)->view;
    struct trace_blame *record = &sweep->record;
    record->output = source->record.launch;
    record->output_name = source->output_name;
    record->output_type = recorder_string(type_traits_of(view->type).name);
    record->columns = (uint64_t)view->shape[VIEW_LAST];
    record->rows = (uint64_t)shape_count(view->shape) / record->columns;
    record->is_logits = sweep->meter.is_logits;
    record->replays = sweep->meter.replays;
    for (size_t i = sweep->tape->count; i--;)
        if (sweep->tape->entries[i].role != TAPE_ADDED)
            record->first_launch = sweep->tape->entries[i].launch.id;
}

static const char *sweep_run(struct sweep *sweep, size_t *resume)
{
    const char *reason = tape_survey(sweep);
    if (reason || (reason = meter_open(&sweep->meter, sweep->tape, &sweep->sources)))
        return reason;
    sweep->next = 0;
    if ((reason = noise_measure(&sweep->meter, &sweep->record, sweep->deadline_ns)))
        return reason;
    *resume = sources_blame(sweep);
    output_describe(sweep);
    kept_end(kept_watched() == sweep->record.step);
    if (sweep->meter.has_baselines)
        kept_begin(sweep->tape, &sweep->sources, sweep->record.step);
    return NULL;
}

const char *sweep_tape(struct tape *tape, uint64_t step, size_t *resume)
{
    uint64_t start = clock_ns();
    struct sweep sweep = {.tape = tape,
                          .errors = malloc(sizeof *sweep.errors),
                          .record.step = step,
                          .first_source = *resume};
    const char *reason = sweep.errors && sources_reserve(&sweep.sources, tape)
                             ? tape_rewind(tape, &sweep.deadline_ns)
                             : PAUSE_TOO_LARGE;
    if (!reason) {
        sweep.deadline_ns -= config.max_pause_ns / 16; /* to finish the tape and restore */
        reason = sweep_run(&sweep, resume);
        if (!tape_restore(tape, sweep.next))
            reason = "memory could not be verified after its replays";
    }
    sweep.record.took_ns = clock_ns() - start;
    if (!reason)
        recorder_add(&(struct trace_record){.tag = TRACE_BLAME, .blame = sweep.record});
    meter_close(&sweep.meter);
    sources_free(&sweep.sources);
    free(sweep.errors);
    return reason;
}
