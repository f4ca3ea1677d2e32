#include "shim/examine/rerun.h"

#include "shim/examine/binding.h"
#include "shim/examine/marking.h"
#include "shim/examine/shadow.h"
#include "shim/program/recorder.h"
#include "shim/program/steps.h"
#include "shim/replay/pause.h"

#include <stdlib.h>
#include <sys/param.h>

#define LEAST_NARROW_VALUES 32
#define MOST_WILD_SHARE 0.02

static PROCESS_STATE struct plan *plan;

_Static_assert(PLAN_TENSORS <= CHANGES_RANGES, "every tensor has a range");

const char *rerun_prepare(struct device *device)
{
    if (!plan && !(plan = malloc(sizeof *plan)))
        return PAUSE_TOO_LARGE;
    return pause_reserve(device, SCRATCH_RERUN, sizeof(struct changes) + MARKING_SCRATCH_BYTES);
}

/* What the last run changed, in all and in each of the plan's tensors. */
static CUresult changes_read(struct changes *changes, const struct undo *undo)
{
    const struct device *device = undo->device;
    struct changes_args args = {.out = device->scratch[SCRATCH_RERUN].address};
    for (; args.range_count < plan->tensor_count; args.range_count++) {
        const struct view *view = &plan->tensors[args.range_count].view;
        args.ranges[args.range_count].start = view->address;
        args.ranges[args.range_count].end = view->lookup.address ? view->address : view_end(view);
    }
    CUresult result = undo_read_changes(undo, &args);
    *changes = *(struct changes *)device->mailbox;
    return result;
}

/* 16-bit patterns turn up by chance in other data, so they count only among 16-bit floats. */
static void patterns_judge(struct trace_rerun *record, const struct changes *changes)
{
    bool is_narrow =
        changes->narrow_others + changes->narrow_nans + changes->narrow_infs >=
            LEAST_NARROW_VALUES &&
        (double)changes->narrow_wild <= MOST_WILD_SHARE * (double)changes->narrow_others;
    record->nans = MAX(changes->wide_nans, is_narrow ? changes->narrow_nans : 0);
    record->infs = MAX(changes->wide_infs, is_narrow ? changes->narrow_infs : 0);
}

static void inputs_judge(struct trace_rerun *record, const struct changes *changes)
{
    for (size_t i = 0; i < plan->tensor_count; i++) {
        const struct plan_tensor *tensor = &plan->tensors[i];
        if (tensor->is_output || tensor->view.lookup.address || tensor_is_shared(plan, tensor))
            continue;
        record->inputs_tested = true;
        if (record->changed_input_bytes || !changes->ranges[i].bytes)
            continue;
        record->changed_input = recorder_string(tensor->name);
        record->changed_input_bytes = changes->ranges[i].bytes;
        record->changed_input_at = ~changes->ranges[i].first - tensor->view.address;
    }
}

/* What a wrong rule calls an output may be a table of indices, and a mark in that would fault. */
static CUresult outputs_judge(struct trace_rerun *record, const struct undo *undo,
                              const struct launch *launch, const struct changes *changes)
{
    struct marking marking = {
        undo, launch, plan, undo->device->scratch[SCRATCH_RERUN].address + sizeof *changes, {0}};
    for (size_t i = 0; i < plan->tensor_count; i++)
        marking.is_trusted[i] = changes->ranges[i].bytes || shadow_passed(launch->id);
    return marking_run(&marking, record);
}

CUresult rerun_measure(const struct undo *undo, const struct launch *launch,
                       const struct launch *previous)
{
    struct trace_rerun record = {
        .launch = launch->id, .step = steps_current()->index, .layer = launch->naming.layer};
    struct changes first, second;
    if (launch->call || binding_make(plan, launch, previous))
        plan_init(plan, NULL);
    CUresult result = changes_read(&first, undo);
    if (result || (result = outputs_judge(&record, undo, launch, &first)) ||
        (result = undo_repeat(undo, launch)) || (result = changes_read(&second, undo))) {
        skip_launch(TRACE_RERUNS, launch, driver_error(result));
        return result;
    }
    record.changed_bytes = first.bytes;
    record.differs = first.digest != second.digest;
    patterns_judge(&record, &first);
    inputs_judge(&record, &first);
    recorder_add(&(struct trace_record){.tag = TRACE_RERUN, .rerun = record});
    return CUDA_SUCCESS;
}
