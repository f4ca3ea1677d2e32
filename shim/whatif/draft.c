#include "shim/whatif/draft.h"

#include "shim/replay/pause.h"

#include <stdlib.h>

const char *draft_append(struct launch_list *list, struct launch *launch)
{
    struct launch *items = launch->kernel && launch->kernel->layout_known
                               ? reallocarray(list->items, list->count + 1, sizeof *items)
                               : NULL;
    if (!items) {
        launch_free(launch);
        return PAUSE_TOO_LARGE;
    }
    list->items = items;
    items[list->count++] = *launch;
    *launch = (struct launch){0};
    return NULL;
}

void draft_cut(struct launch_list *list, size_t count)
{
    while (list->count > count)
        launch_free(&list->items[--list->count]);
}

static const char *kernel_add(struct launch_list *list, CUfunction function, struct op_grid grid,
                              const void *args)
{
    if (grid.blocks > INT32_MAX)
        return "its reference is too large for one launch";
    CUlaunchConfig config = {.gridDimX = (unsigned)grid.blocks,
                             .gridDimY = 1,
                             .gridDimZ = 1,
                             .blockDimX = grid.threads,
                             .blockDimY = 1,
                             .blockDimZ = 1};
    struct launch launch;
    launch_init_kernel(&launch, function, &config, false, (void **)&args, NULL);
    return draft_append(list, &launch);
}

const char *draft_alter(const struct draft *draft, struct launch_list *list,
                        const struct alter_args *args)
{
    return kernel_add(list, draft->target.device->kernels[OWN_ALTER],
                      (struct op_grid){alter_blocks(args), ALTER_THREADS}, args);
}

const char *draft_op(const struct draft *draft, struct launch_list *list,
                     const struct op_args *args)
{
    return kernel_add(list, draft->target.device->kernels[OWN_FIRST_OP + args->op],
                      op_grid_of(args), args);
}

const char *output_refusal(const struct view *output)
{
    if (!type_is_float(output->type))
        return "its output holds integers or quantized blocks";
    for (int i = 0; i < VIEW_RANK; i++) {
        struct axis axis = output->axes[i];
        bool repeats =
            !axis.stride || axis.repeat > 1 || (axis.wrap && axis.wrap < output->shape[i]);
        if (output->shape[i] > 1 && repeats && !output->lookup.axes[i].stride)
            return "its output has elements that share memory";
    }
    return NULL;
}

bool draft_is_weight(const struct draft *draft, const struct view *view, bool is_matrix)
{
    const struct sighting *sighting = draft->target.sighting;
    const struct product *product = draft->target.subject.product;
    if (!view->address || view->type == ELEMENT_EXPECTED)
        return false;
    if (product)
        return view->address == (is_matrix ? sighting->operand : product->gemm.bias.address);
    for (int i = 0; i < PROBE_FINDS && sighting->tensors[i]; i++)
        if (sighting->tensors[i]->address == view->address &&
            sighting->tensors[i]->is_matrix == is_matrix)
            return true;
    return false;
}
