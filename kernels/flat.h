/* Walking a view in flat order. */
#ifndef KSHIM_KERNELS_FLAT_H
#define KSHIM_KERNELS_FLAT_H

#include "kernels/element.h"
#include "kernels/view.h"

/* Whether its elements lie one after another, so that they can be found with no division. */
PORTABLE bool flat_is_dense(const struct view *view)
{
    bool dense = !view->lookup.address && !type_is_quantized(view->type);
    int64_t stride = type_traits_of(view->type).bytes;
    for (int i = VIEW_LAST; i >= 0; i--) {
        struct axis axis = view->axes[i];
        dense &= view->shape[i] == 1 || (axis.stride == stride && axis.repeat <= 1 && !axis.wrap);
        stride *= view->shape[i];
    }
    return dense;
}

/* As view_address. `column` becomes the index on the last axis. */
PORTABLE uint64_t flat_address(const struct view *view, int64_t flat, int64_t *column)
{
    int64_t index[VIEW_RANK];
    shape_index(view->shape, flat, index);
    *column = index[VIEW_LAST];
    return view_address(view, index);
}

/* The same, given what flat_is_dense says. */
PORTABLE uint64_t flat_place(const struct view *view, bool dense, int64_t flat)
{
    int64_t column;
    return dense ? view->address + flat * type_traits_of(view->type).bytes
                 : flat_address(view, flat, &column);
}

/* False if the element is absent, or is a reference's that was not worked out. */
PORTABLE bool flat_load(const struct view *view, bool dense, int64_t flat, double *value)
{
    uint64_t address = flat_place(view, dense, flat);
    if (!address ||
        (view->type == ELEMENT_EXPECTED && ELEMENT_AT(const struct expected, address).worst < 0))
        return false;
    *value = element_value(view->type, address, dense ? 0 : flat % view->shape[VIEW_LAST]);
    return true;
}

#endif
