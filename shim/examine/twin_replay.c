#include "shim/examine/twin_replay.h"

#include "shim/examine/reference.h"
#include "shim/examine/setup.h"
#include "shim/examine/twin.h"
#include "shim/examine/written.h"
#include "shim/program/recorder.h"
#include "shim/program/steps.h"
#include "shim/replay/pause.h"

#include <stdlib.h>
#include <sys/param.h>

enum copy {
    COPY_TWINS,
    COPY_BEFORE,
    COPIES
};

struct duel {
    const struct undo *undo;
    const struct launch *launch;
    const struct reference *reference;
    struct written written;
    /* Of each output's reference in scratch memory; two copies of the output follow that. */
    uint64_t places[CHANGES_RANGES];
};

bool twin_replay_is_for(const struct launch *launch)
{
    struct twin_use twin;
    return setup.reference_count && (twin_choose_for_launch(&twin, launch) || twin.reference);
}

void twin_replay_skip(const struct launch *launch, const char *reason)
{
    if (twin_replay_is_for(launch))
        skip_launch(TRACE_SHADOW, launch, reason);
}

static uint64_t output_count(const struct duel *duel, size_t index)
{
    return (uint64_t)shape_count(duel->written.outputs[index].view.shape);
}

/* Returns the scratch memory that they need. */
static uint64_t outputs_place(struct duel *duel)
{
    uint64_t size = (uint64_t)type_traits_of(duel->reference->output).bytes,
             bytes = REFERENCE_RESULTS_BYTES;
    for (size_t i = 0; i < duel->written.count; i++) {
        duel->places[i] = bytes;
        bytes += roundup(output_count(duel, i) * (sizeof(struct expected) + COPIES * size),
                         sizeof(struct expected));
    }
    return bytes;
}

static struct view copy_view(const struct duel *duel, size_t index, enum copy copy)
{
    struct view view = duel->written.outputs[index].view;
    view.address = duel->undo->device->scratch[SCRATCH_TWIN].address + duel->places[index] +
                   output_count(duel, index) * sizeof(struct expected) +
                   copy * (uint64_t)view_bytes(&view);
    return view;
}

static CUresult outputs_copy(const struct duel *duel, enum copy copy)
{
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; !result && i < duel->written.count; i++)
        result = device_mark(duel->undo->device, OWN_MARKS_PACK,
                             &(struct marks_args){duel->written.outputs[i].view,
                                                  .out = copy_view(duel, i, copy).address});
    return result;
}

/* Runs the twin in the launch's place, and keeps what it found and left wherever either made a
 * change. */
static const char *twin_run(struct duel *duel, const struct launch *twin)
{
    const struct undo *undo = duel->undo;
    bool strayed = false;
    const char *reason = written_begin(&duel->written, undo, duel->launch, SCRATCH_TWIN);
    if (reason)
        return reason;
    CUresult result = undo_repeat(undo, twin);
    if (result || (result = undo_mark(undo, twin, &strayed)) ||
        (result = written_add(&duel->written)))
        return driver_error(result);
    if (strayed)
        return "its twin changed memory that kshim had not saved";
    if ((reason = written_end(&duel->written, duel->reference->output)))
        return reason;
    if (!duel->written.count)
        return "neither it nor its twin changed any memory, so its output could not be found";
    if ((reason = pause_reserve(undo->device, SCRATCH_TWIN, outputs_place(duel))))
        return reason;
    if (!(result = outputs_copy(duel, COPY_TWINS)) && !(result = undo_rewind(undo)))
        result = outputs_copy(duel, COPY_BEFORE);
    return pause_error(result);
}

static const char *output_check(const struct duel *duel, size_t index, struct twin_outputs *outputs)
{
    const struct device *device = duel->undo->device;
    const struct written_output *output = &duel->written.outputs[index];
    uint64_t scratch = device->scratch[SCRATCH_TWIN].address, worst = 0;
    double tolerance = duel->reference->tolerance;
    char name[32];
    written_name(name, sizeof name, duel->launch, output);
    struct compare_args args = {
        .output = output->view, .reference = scratch + duel->places[index], .results = scratch};
    struct trace_check check = {.launch = duel->launch->id,
                                .step = steps_current()->index,
                                .layer = duel->launch->naming.layer,
                                .function = recorder_string("twin"),
                                .op = recorder_string("unknown"),
                                .output = recorder_string(name),
                                .output_type =
                                    recorder_string(type_traits_of(args.output.type).name),
                                .twin = recorder_string(duel->reference->file),
                                .m = 1,
                                .n = output->first + output_count(duel, index),
                                .batch = 1};
    struct op_args adoption = {.result = args.reference};
    adoption.inputs[ADOPT_VALUES] = copy_view(duel, index, COPY_TWINS);
    adoption.inputs[ADOPT_BEFORE] = copy_view(duel, index, COPY_BEFORE);
    adoption.inputs[ADOPT_RIVAL] = args.output;
    const char *reason = reference_adopt(device, &adoption);
    if (reason || (reason = written_allow(device, &args, tolerance)) ||
        (reason = reference_compare(device, &args, &check, &worst)))
        return reason;
    check.tolerance_squares = tolerance * tolerance * check.reference_squares;
    check.worst_column = output->first + worst;
    outputs->items[outputs->count++] = (struct twin_output){args.output, args.reference, check};
    return NULL;
}

CUresult twin_replay_compare(const struct undo *undo, const struct launch *launch,
                             struct twin_outputs *outputs, const char **reason)
{
    struct twin_use twin;
    struct launch stand_in = {0};
    CUresult result = CUDA_SUCCESS;
    outputs->count = 0;
    *reason = twin_choose_for_launch(&twin, launch);
    if (!*reason && twin.reference &&
        !(*reason = twin_launch_make(&stand_in, &twin, undo->device))) {
        struct duel duel = {.undo = undo, .launch = launch, .reference = twin.reference};
        *reason = twin_run(&duel, &stand_in);
        result = undo_repeat(undo, launch);
        for (size_t i = 0; !result && !*reason && i < duel.written.count; i++)
            *reason = output_check(&duel, i, outputs);
    }
    launch_free(&stand_in);
    return result;
}

CUresult twin_replay_measure(const struct undo *undo, const struct launch *launch)
{
    const char *reason = PAUSE_TOO_LARGE;
    struct twin_outputs *outputs = calloc(1, sizeof *outputs);
    CUresult result = outputs ? twin_replay_compare(undo, launch, outputs, &reason) : CUDA_SUCCESS;
    for (size_t i = 0; outputs && i < outputs->count; i++)
        recorder_add(&(struct trace_record){.tag = TRACE_CHECK, .check = outputs->items[i].check});
    free(outputs);
    skip_launch(TRACE_SHADOW, launch, reason ? reason : pause_error(result));
    return result;
}
