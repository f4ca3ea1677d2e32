#include "shim/whatif/edits.h"

#include "shim/program/allocations.h"

#include <sys/param.h>

static struct alter_args edit_args(const struct what_if *what_if, struct view view, uint64_t seed)
{
    return (struct alter_args){.from = view,
                               .to = view,
                               .scale = what_if->action == WHAT_IF_SCALE ? what_if->amount : 1,
                               .shift = what_if->action == WHAT_IF_SHIFT ? what_if->amount : 0,
                               .noise = what_if->action == WHAT_IF_NOISE ? what_if->amount : 0,
                               .seed = seed,
                               .precision = what_if->precision,
                               .group = what_if->group};
}

/* A row is one token's output, whichever side of a library's product the weight is on. */
static struct view output_by_token(const struct draft *draft, const struct view *output)
{
    const struct product *product = draft->target.subject.product;
    struct view view = *output;
    if (!product || draft->target.sighting->operand != product->gemm.b.address)
        return view;
    for (int i = 0; i < 2; i++) {
        view.shape[VIEW_LAST - i] = output->shape[VIEW_LAST - !i];
        view.axes[VIEW_LAST - i] = output->axes[VIEW_LAST - !i];
    }
    return view;
}

/* Smaller outputs, such as a norm's statistics, are left alone. */
const char *edit_outputs(struct draft *draft, const struct what_if *what_if, uint64_t seed)
{
    const struct plan *plan = draft->plan;
    const char *reason = NULL;
    int64_t largest = 0;
    for (size_t i = 0; i < plan->output_count; i++)
        largest = MAX(largest, shape_count(plan_output_view(plan, i)->shape));
    for (size_t i = 0; !reason && i < plan->output_count; i++) {
        const struct view *output = plan_output_view(plan, i);
        if (shape_count(output->shape) < largest || (reason = output_refusal(output)))
            continue;
        struct alter_args args = edit_args(what_if, output_by_token(draft, output), seed + i);
        reason = draft_alter(draft, &draft->alteration->after, &args);
    }
    return reason;
}

/* The last axis of a product's operand is k. Rounding an element twice changes nothing, so only
 * plain broadcasts are worth taking out. */
static const char *weight_round(struct draft *draft, const struct what_if *what_if,
                                struct view weight)
{
    const struct allocation *allocation = allocations_find(weight.address);
    if (!type_is_float(weight.type))
        return "its weight holds integers or quantized blocks";
    if (!allocation || !allocation_is_private(allocation))
        return "its weight is in memory that the host or another process shares";
    for (int i = 0; i < VIEW_LAST; i++)
        if (!weight.axes[i].stride && !weight.lookup.axes[i].stride)
            weight.shape[i] = 1;
    probes_expect_rewrite(weight.address);
    struct alter_args args = edit_args(what_if, weight, 0);
    return draft_alter(draft, &draft->alteration->before, &args);
}

const char *edit_weights(struct draft *draft, const struct what_if *what_if)
{
    const struct plan *plan = draft->plan;
    const char *reason = NULL;
    size_t count = draft->alteration->before.count;
    if (plan->follows)
        return "its product has two launches, and the first has read the weight";
    for (const struct op_args *stage = plan->stages; stage < plan->stages + plan->stage_count;
         stage++)
        for (int side = GEMM_A; !reason && stage->op == OP_GEMM && side <= GEMM_B; side++)
            if (draft_is_weight(draft, &stage->inputs[side], true))
                reason = weight_round(draft, what_if, stage->inputs[side]);
    return reason || draft->alteration->before.count > count ? reason
                                                             : "it is not a product with a weight";
}
