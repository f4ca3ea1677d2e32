#include "shim/examine/twin_replay.h"

#include "shim/examine/reference.h"
#include "shim/examine/setup.h"
#include "shim/examine/twin.h"
#include "shim/program/allocations.h"
#include "shim/program/recorder.h"
#include "shim/program/steps.h"
#include "shim/replay/pause.h"

#include <stdlib.h>
#include <sys/param.h>

/* No op says how far one element may be off, so it may be this many times the tolerance, of its own
 * size and of the output's root mean square together. */
#define ELEMENT_LEEWAY 4

struct output {
    uint64_t pointer, first, count; /* its elements, counted from what is pointed at */
    uint64_t at; /* of its reference in scratch memory; two copies of it follow that */
};

enum copy {
    COPY_TWINS,
    COPY_BEFORE,
    COPIES
};

struct duel {
    const struct undo *undo;
    const struct launch *launch;
    const struct reference *reference;
    struct output outputs[CHANGES_RANGES];
    size_t output_count;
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

/* From each pointer up to the next, or to the end of its memory. */
static const char *ranges_list(struct changes_args *args, const struct launch *launch)
{
    for (uint64_t start = 0; (start = launch_pointer_from(launch, start + 1)) != UINT64_MAX;) {
        if (args->range_count == CHANGES_RANGES)
            return "it has too many pointers for its outputs to be found";
        args->ranges[args->range_count].start = start;
        args->ranges[args->range_count++].end =
            MIN(start + allocations_reach(start), launch_pointer_from(launch, start + 1));
    }
    return NULL;
}

static uint64_t outputs_list(struct duel *duel, const struct changes_args *args,
                             const struct changes *changes)
{
    uint64_t size = (uint64_t)MAX(type_traits_of(duel->reference->output).bytes, 1),
             bytes = REFERENCE_RESULTS_BYTES;
    for (uint32_t i = 0; i < args->range_count; i++) {
        const struct changed_range *range = &changes->ranges[i];
        uint64_t pointer = args->ranges[i].start, first = (~range->first - pointer) / size;
        uint64_t end =
            MIN((range->last - pointer) / size + 1, (args->ranges[i].end - pointer) / size);
        if (!range->bytes || pointer % size || end <= first)
            continue;
        duel->outputs[duel->output_count++] = (struct output){pointer, first, end - first, bytes};
        bytes += roundup((end - first) * (sizeof(struct expected) + COPIES * size),
                         sizeof(struct expected));
    }
    return bytes;
}

static struct view output_view(const struct duel *duel, const struct output *output)
{
    enum element_type type = duel->reference->output;
    return view_dense(output->pointer + output->first * (uint64_t)type_traits_of(type).bytes, type,
                      (int64_t[VIEW_RANK]){1, 1, 1, 1, 1, (int64_t)output->count});
}

static struct view copy_view(const struct duel *duel, const struct output *output, enum copy copy)
{
    struct view view = output_view(duel, output);
    view.address = duel->undo->device->scratch[SCRATCH_TWIN].address + output->at +
                   output->count * sizeof(struct expected) + copy * (uint64_t)view_bytes(&view);
    return view;
}

static CUresult outputs_copy(const struct duel *duel, enum copy copy)
{
    CUresult result = CUDA_SUCCESS;
    for (const struct output *output = duel->outputs;
         !result && output < duel->outputs + duel->output_count; output++)
        result = device_mark(duel->undo->device, OWN_MARKS_PACK,
                             &(struct marks_args){output_view(duel, output),
                                                  .out = copy_view(duel, output, copy).address});
    return result;
}

/* Runs the twin in the launch's place, and keeps what it found and left wherever either made a
 * change. */
static const char *twin_run(struct duel *duel, const struct launch *twin)
{
    const struct undo *undo = duel->undo;
    struct device *device = undo->device;
    struct changes changes;
    bool strayed = false;
    struct changes_args args = {0};
    const char *reason = ranges_list(&args, duel->launch);
    if (reason || (reason = pause_reserve(device, SCRATCH_TWIN, REFERENCE_RESULTS_BYTES)))
        return reason;
    args.out = device->scratch[SCRATCH_TWIN].address;
    CUresult result = cu.MemsetD8Async(args.out, 0, sizeof changes, device->stream);
    if (result || (result = undo_find_changes(undo, &args)) || (result = undo_repeat(undo, twin)) ||
        (result = undo_mark(undo, twin, &strayed)) || (result = undo_find_changes(undo, &args)) ||
        (result = device_copy(device, (uintptr_t)&changes, args.out, sizeof changes)))
        return driver_error(result);
    if (strayed)
        return "its twin changed memory that kshim had not saved";
    uint64_t bytes = outputs_list(duel, &args, &changes);
    if (!duel->output_count)
        return "neither it nor its twin changed any memory, so its output could not be found";
    if ((reason = pause_reserve(device, SCRATCH_TWIN, bytes)))
        return reason;
    if (!(result = outputs_copy(duel, COPY_TWINS)) && !(result = undo_rewind(undo)))
        result = outputs_copy(duel, COPY_BEFORE);
    return pause_error(result);
}

/* "p2", or "p0+16" for a field. */
static trace_id output_name(const struct launch *launch, uint64_t pointer)
{
    uint32_t offset = 0, index = 0;
    char name[32];
    while (launch->words[offset / sizeof pointer] != pointer)
        offset += sizeof pointer;
    while (index + 1 < launch->kernel->parameter_count &&
           launch->kernel->parameters[index + 1].offset <= offset)
        index++;
    offset -= launch->kernel->parameters[index].offset;
    snprintf(name, sizeof name, offset ? "p%u+%u" : "p%u", index, offset);
    return recorder_string(name);
}

/* The first comparison finds the output's size. */
static const char *output_check(const struct duel *duel, const struct output *output,
                                struct twin_outputs *outputs)
{
    const struct device *device = duel->undo->device;
    uint64_t scratch = device->scratch[SCRATCH_TWIN].address, worst = 0;
    double tolerance = duel->reference->tolerance;
    struct compare_args args = {.output = output_view(duel, output),
                                .reference = scratch + output->at,
                                .share = ELEMENT_LEEWAY * tolerance,
                                .results = scratch};
    struct trace_check check = {.launch = duel->launch->id,
                                .step = steps_current()->index,
                                .layer = duel->launch->naming.layer,
                                .function = recorder_string("twin"),
                                .op = recorder_string("unknown"),
                                .output = output_name(duel->launch, output->pointer),
                                .output_type =
                                    recorder_string(type_traits_of(args.output.type).name),
                                .twin = recorder_string(duel->reference->file),
                                .m = 1,
                                .n = output->first + output->count,
                                .batch = 1};
    struct op_args adoption = {.result = args.reference};
    adoption.inputs[ADOPT_VALUES] = copy_view(duel, output, COPY_TWINS);
    adoption.inputs[ADOPT_BEFORE] = copy_view(duel, output, COPY_BEFORE);
    adoption.inputs[ADOPT_RIVAL] = args.output;
    const char *reason = reference_adopt(device, &adoption);
    if (!reason)
        reason = reference_compare(device, &args, &check, &worst);
    args.floor =
        args.share * __builtin_sqrt(check.reference_squares / (double)MAX(check.compared, 1));
    if (reason || (reason = reference_compare(device, &args, &check, &worst)))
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
        for (size_t i = 0; !result && !*reason && i < duel.output_count; i++)
            *reason = output_check(&duel, &duel.outputs[i], outputs);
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
