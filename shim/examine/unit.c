#include "shim/examine/unit.h"

#include "shim/examine/binding.h"

size_t unit_length(const struct launch_list *all, size_t first)
{
    const struct launch *launches = all->items;
    uint64_t call = launches[first].call;
    if (!call)
        return launches[first].kind == TRACE_KERNEL;
    if (first && launches[first - 1].call == call)
        return 0;
    size_t end = first;
    while (end < all->count && launches[end].call == call)
        end++;
    return end - first;
}

bool unit_is_whole(const struct launch *launches, size_t count)
{
    const struct captured_product *product = launches->origin.product;
    uint32_t kernels = 0;
    for (size_t i = 0; i < count; i++)
        kernels += launches[i].kind == TRACE_KERNEL;
    return kernels && (!launches->call || (product && product->kernels == kernels));
}

struct subject unit_subject(const struct launch *first)
{
    return (struct subject){.product = first->call ? &first->origin.product->product : NULL,
                            .launch = first->call ? NULL : first,
                            .call = first->call,
                            .layer = first->naming.layer};
}

const char *unit_plan(struct plan *plan, struct factors *factors, const struct device *device,
                      const struct launch *first)
{
    const struct product *product = unit_subject(first).product;
    *factors = (struct factors){1, 0};
    if (!product)
        return binding_make(plan, first, NULL);
    return product->unsupported ? product->unsupported
                                : product_plan_make(plan, factors, device, product);
}
