#include "config/effort.h"

#include <string.h>
#include <sys/param.h>

/* Rows that overlap, as a sliding window's do, are read once. */
static uint64_t distinct_bytes(const struct view *view)
{
    struct view distinct = view_distinct(view);
    struct view dense = view_dense(0, view->type, distinct.shape);
    double bytes = view_bytes(&dense);
    return (uint64_t)(view->lookup.address ? bytes : MIN(bytes, view_bytes(view)));
}

/* Two views that interleave, such as the halves of each row, count in full. */
static bool tensor_is_counted(const struct plan *plan, const struct plan_tensor *tensor)
{
    for (const struct plan_tensor *earlier = plan->tensors; earlier < tensor; earlier++)
        if (earlier->is_output == tensor->is_output &&
            earlier->view.address == tensor->view.address && !tensor->view.lookup.address)
            return true;
    return false;
}

static bool tensor_may_repeat(const struct plan *plan, const struct plan_tensor *tensor)
{
    for (const struct plan_tensor *earlier = plan->tensors; earlier < tensor; earlier++)
        if (earlier->is_output == tensor->is_output &&
            earlier->view.address != tensor->view.address &&
            views_overlap(&earlier->view, &tensor->view))
            return true;
    return tensor->view.lookup.address;
}

static enum trace_unit type_unit_of(uint32_t type)
{
    int bytes = type_traits_of(type).bytes;
    if (type == ELEMENT_TF32)
        return TRACE_UNIT_TF32;
    if (type_is_quantized(type) || bytes == 1)
        return TRACE_UNIT_8_BIT;
    return bytes == 2 ? TRACE_UNIT_16_BIT : type == ELEMENT_F64 ? TRACE_UNIT_NONE : TRACE_UNIT_FP32;
}

/* The fastest that its declared types allow. */
static enum trace_unit product_unit(const struct op_args *stage)
{
    enum trace_unit unit = type_unit_of(stage->compute);
    for (const struct view *input = stage->inputs; input < stage->inputs + 2; input++) {
        uint32_t type = input->type == ELEMENT_EXPECTED ? input->held_in : input->type;
        unit = unit == TRACE_UNIT_NONE ? unit : MAX(unit, type_unit_of(type));
    }
    return unit;
}

static bool stage_has(const struct op_args *stage, const char *name)
{
    const struct op_form *form = &op_forms[stage->op];
    for (int i = 0; i < OP_INPUTS && form->inputs[i]; i++)
        if (strcmp(form->inputs[i], name) == 0)
            return view_is_given(&stage->inputs[i]);
    for (int i = 0; i < OP_OPTIONS && form->options[i].name; i++)
        if (strcmp(form->options[i].name, name) == 0)
            return stage->options[i] != 0;
    return false;
}

static bool stage_may_skip(const struct op_args *stage)
{
    bool chooses = false;
    for (uint32_t i = 0; stage->op == OP_ELEMENTWISE && i < stage->formula.count; i++)
        chooses |= stage->formula.steps[i].code == FORMULA_SELECT;
    return chooses || stage_has(stage, "mask") || stage_has(stage, "lengths") ||
           stage_has(stage, "causal") || stage_has(stage, "window");
}

/* 0 for an op that is no product. A causal mask hides a triangle of the scores. */
static double product_operations(const struct op_args *stage)
{
    double elements = shape_size(stage->shape), depth = (double)op_depth(stage);
    if (stage->op == OP_GEMM || stage->op == OP_CONV1D)
        return 2 * elements * depth;
    if (stage->op != OP_ATTENTION)
        return 0;
    double width = (double)stage->shape[VIEW_LAST], rows = (double)stage->shape[VIEW_LAST - 1];
    double seen = stage_has(stage, "causal") ? depth - (MIN(rows, depth) - 1) / 2 : depth;
    return 2 * elements / width * seen * (width + (double)stage->inputs[0].shape[VIEW_LAST]);
}

/* Beside a product, other ops run on other units, and so are left out. */
struct trace_work plan_effort(const struct plan *plan)
{
    struct trace_work work = {.unit = TRACE_UNIT_FP32};
    double elements = 0;
    for (const struct plan_tensor *tensor = plan->tensors;
         tensor < plan->tensors + plan->tensor_count; tensor++) {
        if (!tensor_is_counted(plan, tensor))
            *(tensor->is_output ? &work.written_bytes : &work.read_bytes) +=
                distinct_bytes(&tensor->view);
        work.may_do_less |= tensor_may_repeat(plan, tensor);
    }
    for (const struct op_args *stage = plan->stages; stage < plan->stages + plan->stage_count;
         stage++) {
        double operations = product_operations(stage);
        if (operations > 0)
            work.unit =
                work.operations > 0 ? MAX(work.unit, product_unit(stage)) : product_unit(stage);
        work.operations += operations;
        bool reduces = stage->op >= OP_SUM && stage->op <= OP_MIN;
        elements = MAX(elements, shape_size(reduces ? stage->inputs->shape : stage->shape));
        work.may_do_less |= stage_may_skip(stage);
    }
    if (work.operations == 0)
        work.operations = elements;
    return work;
}
