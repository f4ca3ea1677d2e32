#include "config/plan.h"

#include <string.h>
#include <sys/param.h>

#define MAX_ELEMENTS 0x1p44
#define STAGE_ALIGNMENT 256

static const char TOO_MANY[] = "it has too many tensors, ops or outputs";

void plan_init(struct plan *plan, const char *name)
{
    memset(plan, 0, offsetof(struct plan, tensors));
    plan->name = name;
}

const char *plan_add_tensor(struct plan *plan, const char *name, const struct view *view,
                            bool is_output)
{
    for (size_t i = 0; !is_output && i < plan->tensor_count; i++)
        if (!plan->tensors[i].is_output && strcmp(plan->tensors[i].name, name) == 0)
            return NULL;
    if (plan->tensor_count == PLAN_TENSORS)
        return TOO_MANY;
    plan->tensors[plan->tensor_count++] = (struct plan_tensor){name, *view, is_output};
    return NULL;
}

double shape_size(const int64_t shape[VIEW_RANK])
{
    double count = 1;
    for (int i = 0; i < VIEW_RANK; i++)
        count *= (double)shape[i];
    return count;
}

const char *plan_add_stage(struct plan *plan, const struct op_args *args, bool in_place,
                           struct view *result)
{
    static const char too_large[] = "a tensor has too many elements";
    if (plan->stage_count == PLAN_STAGES)
        return TOO_MANY;
    for (int i = 0; i < OP_INPUTS; i++)
        if (shape_size(args->inputs[i].shape) > MAX_ELEMENTS)
            return too_large;
    struct op_args *stage = &plan->stages[plan->stage_count];
    *stage = *args;
    const char *reason = op_prepare(stage);
    if (reason || shape_size(stage->shape) > MAX_ELEMENTS)
        return reason ? reason : too_large;
    if (in_place && memcmp(stage->shape, result->shape, sizeof stage->shape) != 0)
        return "the tensors in `then` do not fit the op's result";
    stage->result = in_place ? result->address : plan->scratch_bytes;
    if (!in_place)
        plan->scratch_bytes +=
            roundup((uint64_t)shape_count(stage->shape) * sizeof(struct expected), STAGE_ALIGNMENT);
    *result = view_dense(stage->result, ELEMENT_EXPECTED, stage->shape);
    plan->stage_count++;
    return NULL;
}

const char *plan_add_output(struct plan *plan, const char *name, const struct view *view,
                            size_t stage)
{
    if (shape_size(view->shape) != shape_size(plan->stages[stage].shape))
        return "the output has another number of elements than the op's result";
    const char *reason =
        plan->output_count < PLAN_OUTPUTS ? plan_add_tensor(plan, name, view, true) : TOO_MANY;
    if (!reason)
        plan->outputs[plan->output_count++] = (struct plan_output){plan->tensor_count - 1, stage};
    return reason;
}

static int64_t view_units(const struct view *view, int axis)
{
    return axis == VIEW_LAST ? howmany(view->shape[axis], type_traits_of(view->type).length)
                             : view->shape[axis];
}

struct view view_dense(uint64_t address, enum element_type type, const int64_t shape[VIEW_RANK])
{
    struct view view = {.address = address, .type = type, .held_in = ELEMENT_F32};
    memcpy(view.shape, shape, sizeof view.shape);
    uint64_t stride = (uint64_t)type_traits_of(type).bytes;
    for (int i = VIEW_LAST; i >= 0; i--) {
        view.axes[i].stride = shape[i] > 1 ? (int64_t)stride : 0;
        stride *= (uint64_t)view_units(&view, i);
    }
    return view;
}

double view_bytes(const struct view *view)
{
    double bytes = type_traits_of(view->type).bytes;
    for (int i = 0; i < VIEW_RANK; i++) {
        struct axis axis = view->axes[i];
        int64_t last = (view_units(view, i) - 1) / (axis.repeat ? axis.repeat : 1);
        bytes += (double)(axis.wrap ? MIN(last, axis.wrap - 1) : last) * (double)axis.stride;
    }
    return bytes;
}

struct view view_distinct(const struct view *view)
{
    struct view distinct = *view;
    for (int i = 0; i < VIEW_RANK; i++) {
        struct axis *axis = &distinct.axes[i];
        bool is_looked_up = view->lookup.address && view->lookup.axes[i].stride;
        if (is_looked_up || (i == VIEW_LAST && type_is_quantized(view->type)))
            continue;
        int64_t count = axis->stride ? howmany(view->shape[i], MAX(axis->repeat, 1)) : 1;
        distinct.shape[i] = axis->wrap ? MIN(count, axis->wrap) : count;
        *axis = (struct axis){.stride = distinct.shape[i] > 1 ? axis->stride : 0};
    }
    return distinct;
}

struct view view_table(const struct view *view)
{
    struct view table = {.address = view->lookup.address, .type = view->lookup.type};
    memcpy(table.shape, view->shape, sizeof table.shape);
    memcpy(table.axes, view->lookup.axes, sizeof table.axes);
    return table;
}

static double view_end(const struct view *view)
{
    double reach = (double)view->lookup.reach + type_traits_of(view->type).bytes - 1;
    return (double)view->address + (view->lookup.address ? reach : view_bytes(view));
}

bool views_overlap(const struct view *one, const struct view *other)
{
    return (double)one->address < view_end(other) && (double)other->address < view_end(one);
}
