#include "shim/examine/written.h"

#include "shim/examine/reference.h"
#include "shim/program/allocations.h"
#include "shim/replay/pause.h"

#include <stdio.h>
#include <sys/param.h>

/* No op says how far one element may be off, so it may be this many times the tolerance, of its own
 * size and of the output's root mean square together. */
#define ELEMENT_LEEWAY 4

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

const char *written_begin(struct written *written, const struct undo *undo,
                          const struct launch *launch, enum scratch_use use)
{
    struct device *device = undo->device;
    *written = (struct written){.undo = undo};
    const char *reason = ranges_list(&written->args, launch);
    if (reason || (reason = pause_reserve(device, use, sizeof(struct changes))))
        return reason;
    written->args.out = device->scratch[use].address;
    CUresult result =
        cu.MemsetD8Async(written->args.out, 0, sizeof(struct changes), device->stream);
    return pause_error(result ? result : written_add(written));
}

CUresult written_add(struct written *written)
{
    return undo_find_changes(written->undo, &written->args);
}

const char *written_end(struct written *written, enum element_type type)
{
    const struct changes_args *args = &written->args;
    struct changes changes;
    uint64_t size = (uint64_t)MAX(type_traits_of(type).bytes, 1);
    CUresult result =
        device_copy(written->undo->device, (uintptr_t)&changes, args->out, sizeof changes);
    for (uint32_t i = 0; !result && i < args->range_count; i++) {
        const struct changed_range *range = &changes.ranges[i];
        uint64_t pointer = args->ranges[i].start, first = (~range->first - pointer) / size;
        uint64_t end =
            MIN((range->last - pointer) / size + 1, (args->ranges[i].end - pointer) / size);
        if (range->bytes && pointer % size == 0 && end > first)
            written->outputs[written->count++] = (struct written_output){
                pointer, first, args->ranges[i].end,
                view_dense(pointer + first * size, type,
                           (int64_t[VIEW_RANK]){1, 1, 1, 1, 1, (int64_t)(end - first)})};
    }
    return pause_error(result);
}

void written_name(char *name, size_t size, const struct launch *launch,
                  const struct written_output *output)
{
    uint32_t offset = 0, index = 0;
    while (launch->words[offset / sizeof output->pointer] != output->pointer)
        offset += sizeof output->pointer;
    while (index + 1 < launch->kernel->parameter_count &&
           launch->kernel->parameters[index + 1].offset <= offset)
        index++;
    offset -= launch->kernel->parameters[index].offset;
    snprintf(name, size, offset ? "p%u+%u" : "p%u", index, offset);
}

/* A first comparison finds the output's size. */
const char *written_allow(const struct device *device, struct compare_args *args, double tolerance)
{
    struct trace_check check = {0};
    uint64_t worst;
    const char *reason = reference_compare(device, args, &check, &worst);
    args->share = ELEMENT_LEEWAY * tolerance;
    args->floor =
        args->share * __builtin_sqrt(check.reference_squares / (double)MAX(check.compared, 1));
    return reason;
}
