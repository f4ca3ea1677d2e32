#include "shim/examine/blame/meter.h"

#include "shim/program/recorder.h"
#include "shim/replay/pause.h"
#include "traces/layers.h"

#include <stdlib.h>
#include <sys/param.h>

#define ALIGNMENT 256
#define ELEMENTS_A_THREAD 2
#define MAX_BLOCKS 2048
#define NEAR_SOURCES 32

/* It lies at the start of the baselines' scratch memory too. */
struct readings {
    struct divergence divergence;
    struct distance spots[];
};

static uint64_t readings_bytes(const struct meter *meter)
{
    return sizeof(struct readings) + meter->sources->spot_count * sizeof(struct distance);
}

static uint64_t readings_address(const struct meter *meter)
{
    return meter->tape->undo.device->scratch[SCRATCH_BASELINES].address;
}

static uint64_t probe_blocks(const struct view *view)
{
    return MIN((uint64_t)shape_count(view->shape) / PROBE_THREADS / ELEMENTS_A_THREAD + 1,
               MAX_BLOCKS);
}

static CUresult distance_queue(const struct device *device, const struct distance_args *args)
{
    return device_launch(device, OWN_DISTANCE, probe_blocks(&args->view), args);
}

CUresult distance_take(const struct device *device, const struct distance_args *args,
                       struct distance *found)
{
    CUresult result = cu.MemsetD8Async(args->out, 0, sizeof *found, device->stream);
    if (!result)
        result = distance_queue(device, args);
    return result ? result : device_copy(device, (uintptr_t)found, args->out, sizeof *found);
}

static struct view baseline_view(const struct spot *spot)
{
    return view_dense(spot->baseline, spot->view.type, spot->view.shape);
}

static int64_t output_rows(const struct meter *meter)
{
    const int64_t *shape = sources_output(meter->sources)->view.shape;
    return shape_count(shape) / shape[VIEW_LAST];
}

/* Returns where the copies end. */
static uint64_t baselines_place(struct meter *meter, uint64_t start)
{
    struct sources *sources = meter->sources;
    uint64_t at = start + roundup(readings_bytes(meter), ALIGNMENT);
    for (struct spot *spot = sources->spots;
         spot < sources->spots + sources->spot_count && spot->source <= sources->output; spot++) {
        struct view copy = baseline_view(spot);
        spot->baseline = meter->has_baselines || spot == sources_output(sources) ? at : 0;
        at += spot->baseline ? roundup((uint64_t)view_bytes(&copy), ALIGNMENT) : 0;
    }
    return at;
}

static CUresult meter_return(const struct meter *meter)
{
    CUresult result = undo_note(&meter->tape->undo);
    return result ? result : undo_rewind(&meter->tape->undo);
}

static double distance_moved(const struct distance *distance)
{
    return distance->broken ? INFINITY : distance_size(distance);
}

/* Other memory may differ harmlessly, as a workspace's padding does. */
static CUresult real_compare(struct meter *meter)
{
    const struct undo *undo = &meter->tape->undo;
    const struct spot *output = sources_output(meter->sources);
    struct distance found = {0};
    struct distance_args args = {output->view, baseline_view(output),
                                 .out = readings_address(meter)};
    CUresult result = device_mark(undo->device, OWN_MARKS_PACK,
                                  &(struct marks_args){output->view, .out = output->baseline});
    if (result || (result = undo_note(undo)) || (result = undo_forward(undo)) ||
        (result = distance_take(undo->device, &args, &found)))
        return result;
    meter->real_moved = distance_moved(&found);
    return meter_return(meter);
}

static CUresult baselines_fill(const struct meter *meter)
{
    const struct sources *sources = meter->sources;
    CUresult result = CUDA_SUCCESS;
    size_t next = 0;
    for (const struct spot *spot = sources->spots;
         !result && spot < sources->spots + sources->spot_count; spot++) {
        if (!spot->baseline)
            continue;
        result = tape_play(meter->tape, next, sources->items[spot->source].end);
        next = sources->items[spot->source].end;
        if (!result)
            result = device_mark(meter->tape->undo.device, OWN_MARKS_PACK,
                                 &(struct marks_args){spot->view, .out = spot->baseline});
    }
    CUresult returned = meter_return(meter);
    return result ? result : returned;
}

const char *meter_open(struct meter *meter, const struct tape *tape, struct sources *sources)
{
    const struct source *output = &sources->items[sources->output];
    const char *layer = recorder_text(output->record.weight);
    *meter = (struct meter){.tape = tape,
                            .sources = sources,
                            .is_logits = layer && !layer_block_length(layer),
                            .has_baselines = true};
    if (!(meter->readings = calloc(1, readings_bytes(meter))))
        return PAUSE_TOO_LARGE;
    const char *reason =
        pause_reserve(tape->undo.device, SCRATCH_BASELINES, baselines_place(meter, 0));
    if (reason) {
        recorder_note("errors were not followed from layer to layer: %s", reason);
        meter->has_baselines = false;
        reason = pause_reserve(tape->undo.device, SCRATCH_BASELINES, baselines_place(meter, 0));
    }
    baselines_place(meter, readings_address(meter));
    if (reason || (reason = pause_error(real_compare(meter))))
        return reason;
    return pause_error(baselines_fill(meter));
}

void meter_close(struct meter *meter)
{
    free(meter->readings);
    *meter = (struct meter){0};
}

static CUresult trial_inject(const struct meter *meter, const struct trial *trial)
{
    const struct device *device = meter->tape->undo.device;
    const struct source *source = &meter->sources->items[trial->source];
    struct inject_args args = {
        .seed = source->record.launch, .gain = trial->gain, .injection = trial->injection};
    if (!trial->errors) {
        args.view = meter->sources->spots[source->first_spot].view;
        return device_launch(device, OWN_INJECT, probe_blocks(&args.view), &args);
    }
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; !result && i < trial->errors->count; i++) {
        const struct error_part *part = &trial->errors->parts[i];
        args.view = part->view;
        args.errors = part->values;
        /* A variance that went below zero would fill the rest of the step with NaNs. */
        args.stays_positive = part->is_positive && trial->gain > 0;
        result = device_launch(device, OWN_INJECT, probe_blocks(&args.view), &args);
    }
    return result;
}

static bool spot_is_read(const struct meter *meter, const struct trial *trial,
                         const struct spot *spot)
{
    if (spot == sources_output(meter->sources))
        return true;
    return spot->baseline && spot->source >= trial->source && trial->following &&
           (trial->following == FOLLOW_ALL || spot->source < trial->source + NEAR_SOURCES ||
            meter->sources->items[spot->source].subject.layer);
}

static CUresult spots_read(const struct meter *meter, const struct trial *trial)
{
    const struct sources *sources = meter->sources;
    size_t next = sources->items[trial->source].end;
    CUresult result = CUDA_SUCCESS;
    for (size_t i = sources->items[trial->source].first_spot; !result && i < sources->spot_count;
         i++) {
        const struct spot *spot = &sources->spots[i];
        if (!spot_is_read(meter, trial, spot))
            continue;
        struct distance_args args = {spot->view, baseline_view(spot),
                                     .out = readings_address(meter) + sizeof(struct readings) +
                                            i * sizeof(struct distance)};
        if (!(result = tape_play(meter->tape, next, sources->items[spot->source].end)))
            result = distance_queue(meter->tape->undo.device, &args);
        next = sources->items[spot->source].end;
    }
    return result;
}

static CUresult logits_read(const struct meter *meter, const struct trial *trial)
{
    const struct spot *output = sources_output(meter->sources);
    struct divergence_args args = {output->view, baseline_view(output),
                                   1 / __builtin_fabs(trial->gain), readings_address(meter)};
    return device_launch(meter->tape->undo.device, OWN_DIVERGENCE,
                         MIN((uint64_t)output_rows(meter), MAX_BLOCKS), &args);
}

bool meter_has_output(const struct meter *meter)
{
    const struct sources *sources = meter->sources;
    return meter->readings->spots[sources->items[sources->output].first_spot].base_squares > 0;
}

double meter_echo(const struct meter *meter, const struct trial *trial, size_t spot)
{
    const struct distance *distance = &meter->readings->spots[spot];
    if (!spot_is_read(meter, trial, &meter->sources->spots[spot]))
        return NAN;
    return distance_moved(distance);
}

CUresult meter_run(struct meter *meter, const struct trial *trial, struct trace_probe *probe)
{
    const struct device *device = meter->tape->undo.device;
    const struct sources *sources = meter->sources;
    CUresult result =
        cu.MemsetD8Async(readings_address(meter), 0, readings_bytes(meter), device->stream);
    if (!result &&
        !(result = tape_play(meter->tape, meter->at, sources->items[trial->source].end)) &&
        !(result = trial_inject(meter, trial)) && !(result = spots_read(meter, trial)) &&
        meter->is_logits)
        result = logits_read(meter, trial);
    CUresult returned = meter_return(meter);
    if (result || (result = returned) ||
        (result = device_copy(device, (uintptr_t)meter->readings, readings_address(meter),
                              readings_bytes(meter))))
        return result;
    meter->replays++;
    probe->moved = meter_echo(meter, trial, sources->items[sources->output].first_spot);
    probe->kl = meter->readings->divergence.kl / (double)output_rows(meter);
    probe->agreement = (double)meter->readings->divergence.agreeing / (double)output_rows(meter);
    return CUDA_SUCCESS;
}

CUresult meter_advance(struct meter *meter, size_t at)
{
    CUresult result = undo_note(&meter->tape->undo);
    meter->at = at;
    return result ? result : undo_advance(&meter->tape->undo);
}
