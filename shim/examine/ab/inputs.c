#include "shim/examine/ab/inputs.h"

#include "kernels/alter.h"
#include "shim/examine/binding.h"
#include "shim/program/allocations.h"
#include "shim/replay/pause.h"

#include <string.h>
#include <sys/param.h>

#define ALIGNMENT 256

/* No factor is a power of two, which would change no rounding. */
const struct recipe recipes[] = {
    {"fresh", 0, TRACE_FRESH, LIKE_ROWS},      {"scaled-down", 0.013, TRACE_SCALED, NO_NOISE},
    {"scaled-up", 13, TRACE_SCALED, NO_NOISE}, {"very large", 0, TRACE_EXTREME, LARGE},
    {"zero", 0, TRACE_EXTREME, NO_NOISE},      {0},
};

/* Past fp16's range for the types that have more, and otherwise enough to overflow an exponential
 * while sums of products stay finite. */
static double large_size(uint32_t type)
{
    return type == ELEMENT_F32 || type == ELEMENT_BF16 || type == ELEMENT_F64 ? 1e5 : 12;
}

static bool span_is_writable(uint64_t start, uint64_t end)
{
    for (const struct allocation *allocation; start < end;
         start = allocation->address + allocation->bytes) {
        unsigned access = 0;
        if (!(allocation = allocations_find(start)) || !allocation_is_private(allocation) ||
            cu.PointerGetAttribute(&access, CU_POINTER_ATTRIBUTE_ACCESS_FLAGS, start) ||
            access != CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE)
            return false;
    }
    return true;
}

/* A kernel may rightly count on the form of a mask, or of a table of angles. */
static bool view_is_data(const struct plan *plan, const struct view *view)
{
    static const char *const formed[] = {"mask", "lengths", "positions", "divisors", "cos", "sin"};
    for (const struct op_args *stage = plan->stages; stage < plan->stages + plan->stage_count;
         stage++) {
        const char *const *roles = op_forms[stage->op].inputs;
        for (int i = 0; i < OP_INPUTS && roles[i]; i++)
            for (size_t j = 0; stage->inputs[i].address == view->address && j < COUNT(formed); j++)
                if (strcmp(roles[i], formed[j]) == 0)
                    return false;
    }
    struct view dense = view_dense(0, view->type, view->shape);
    return type_is_float(view->type) && view_bytes(&dense) <= view_bytes(view);
}

const char *inputs_keep(struct inputs *inputs, const struct undo *undo, const struct plan *plan)
{
    struct device *device = undo->device;
    uint64_t bytes = ALIGNMENT; /* so that no copy is at 0 */
    *inputs = (struct inputs){.undo = undo};
    for (size_t i = 0; plan && i < plan->tensor_count; i++) {
        struct view view = view_distinct(&plan->tensors[i].view);
        if (plan->tensors[i].is_output || view.lookup.address ||
            !span_is_writable(view.address, view_end(&view)))
            continue;
        bool is_saved = undo_saves(undo, view.address, view_end(&view));
        inputs->items[inputs->count++] =
            (struct input){view, is_saved ? 0 : bytes, view_is_data(plan, &view)};
        bytes += is_saved ? 0 : roundup((uint64_t)view_bytes(&view), ALIGNMENT);
    }
    const char *reason = pause_reserve(device, SCRATCH_INPUTS, bytes);
    for (struct input *input = inputs->items; !reason && input < inputs->items + inputs->count;
         input++) {
        if (!input->kept)
            continue;
        input->kept += device->scratch[SCRATCH_INPUTS].address;
        reason = pause_error(cu.MemcpyAsync(input->kept, input->view.address,
                                            (uint64_t)view_bytes(&input->view), device->stream));
    }
    if (reason)
        inputs->count = 0;
    return reason;
}

bool inputs_have_data(const struct inputs *inputs)
{
    for (size_t i = 0; i < inputs->count; i++)
        if (inputs->items[i].is_data)
            return true;
    return false;
}

/* The weights go back even if the undo fails. */
CUresult inputs_restore(const struct inputs *inputs)
{
    CUresult result = undo_note(inputs->undo);
    if (!result)
        result = undo_rewind(inputs->undo);
    for (const struct input *input = inputs->items; input < inputs->items + inputs->count;
         input++) {
        CUresult copied = input->kept ? cu.MemcpyAsync(input->view.address, input->kept,
                                                       (uint64_t)view_bytes(&input->view),
                                                       inputs->undo->device->stream)
                                      : CUDA_SUCCESS;
        result = result ? result : copied;
    }
    return result;
}

static CUresult view_alter(const struct device *device, struct alter_args args)
{
    args.to = args.from;
    return device_launch(device, OWN_ALTER, alter_blocks(&args), &args);
}

CUresult inputs_set(const struct inputs *inputs, const struct recipe *recipe, uint64_t seed)
{
    const struct device *device = inputs->undo->device;
    CUresult result = inputs_restore(inputs);
    for (size_t i = 0; !result && i < inputs->count; i++) {
        struct view view = inputs->items[i].view;
        if (!inputs->items[i].is_data)
            continue;
        if (recipe->noise == LARGE)
            result = view_alter(device, (struct alter_args){view, .shift = large_size(view.type)});
        if (!result)
            result = view_alter(device, (struct alter_args){view, .scale = recipe->scale,
                                                            .noise = recipe->noise != NO_NOISE,
                                                            .seed = seed + i});
    }
    return result;
}
