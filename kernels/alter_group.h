/* What kshim_alter does to one group. Each of `lanes` lanes takes every `lanes`-th element. */
#ifndef KSHIM_KERNELS_ALTER_GROUP_H
#define KSHIM_KERNELS_ALTER_GROUP_H

#include "kernels/alter.h"
#include "kernels/flat.h"
#include "kernels/store.h"

struct alter_span {
    int64_t first, end; /* flat indices */
};

/* Over the group's finite elements. */
struct alter_sizes {
    double largest, squares, count;
};

PORTABLE struct alter_span alter_span_of(const struct alter_args *args, int64_t group)
{
    int64_t row = args->to.shape[VIEW_LAST], length = alter_group_length(args);
    int64_t in_row = (row + length - 1) / length, start = group % in_row * length;
    struct alter_span span = {group / in_row * row + start, 0};
    span.end = span.first + (row - start < length ? row - start : length);
    return span;
}

PORTABLE bool alter_needs_sizes(const struct alter_args *args)
{
    return args->noise != 0 || precision_traits_of(args->precision).largest;
}

PORTABLE struct alter_sizes alter_measure(const struct alter_args *args, struct alter_span span,
                                          int lane, int lanes)
{
    struct alter_sizes sizes = {0, 0, 0};
    bool dense = flat_is_dense(&args->from);
    for (int64_t at = span.first + lane; at < span.end; at += lanes) {
        double value;
        if (!flat_load(&args->from, dense, at, &value) || !isfinite(value))
            continue;
        sizes.largest = fmax(sizes.largest, fabs(value));
        sizes.squares += value * value;
        sizes.count++;
    }
    return sizes;
}

PORTABLE double precision_apply(uint32_t precision, double value, double largest)
{
    if (precision == PRECISION_FP16 || precision == PRECISION_BF16) {
        uint32_t type = precision == PRECISION_FP16 ? ELEMENT_F16 : ELEMENT_BF16;
        return copysign(fmin(fabs(float_round(type, value)), float_largest(type)), value);
    }
    if (precision == PRECISION_NONE || largest == 0)
        return value;
    double step = largest / precision_traits_of(precision).largest;
    return step * (precision == PRECISION_FP8 ? float_round(ELEMENT_E4M3, value / step)
                                              : rint(value / step));
}

PORTABLE void alter_apply(const struct alter_args *args, struct alter_span span,
                          struct alter_sizes sizes, int lane, int lanes)
{
    bool from_dense = flat_is_dense(&args->from), to_dense = flat_is_dense(&args->to);
    double deviation = sizes.count > 0 ? args->noise * sqrt(sizes.squares / sizes.count) : 0;
    for (int64_t at = span.first + lane; at < span.end; at += lanes) {
        double value;
        uint64_t to = flat_place(&args->to, to_dense, at);
        if (!to || !flat_load(&args->from, from_dense, at, &value))
            continue;
        value = args->scale == 0 ? 0 : value;
        if (isfinite(value)) {
            double altered = precision_apply(args->precision, value, sizes.largest) * args->scale;
            altered = args->shift == 0 ? altered : altered + args->shift;
            altered =
                deviation == 0 ? altered : altered + deviation * seeded_normal(args->seed, at);
            value = isfinite(altered) ? altered : value;
        }
        element_put(args->to.type, to, value);
    }
}

#endif
