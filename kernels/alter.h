/* kshim_alter: copies a tensor, or rewrites it in place, with a change to every element. Any grid
 * of ALTER_THREADS will do. */
#ifndef KSHIM_KERNELS_ALTER_H
#define KSHIM_KERNELS_ALTER_H

#include "kernels/view.h"

#define ALTER_THREADS 256
#define ALTER_LANES 32 /* that share a group */

/* clang-format off */
/* Name; the elements that share a scale, where 0 is a whole row; and what the largest of them is
 * scaled to. A format whose largest is 0 has no scale. */
#define PRECISIONS(X)           \
    X(FP16, "fp16", 256, 0)    \
    X(BF16, "bf16", 256, 0)    \
    X(FP8,  "fp8",  0,   448)  \
    X(INT8, "int8", 0,   127)  \
    X(INT4, "int4", 128, 7)
/* clang-format on */

enum precision {
    PRECISION_NONE,
#define X(id, name, group, largest) PRECISION_##id,
    PRECISIONS(X)
#undef X
    PRECISION_COUNT
};

struct precision_traits {
    const char *name;
    int group, largest;
};

PORTABLE struct precision_traits precision_traits_of(uint32_t precision)
{
    struct precision_traits traits = {"none", 256, 0};
    switch (precision) {
#define X(id, name, group, largest)                                                                \
    case PRECISION_##id: {                                                                         \
        struct precision_traits these = {name, group, largest};                                    \
        return these;                                                                              \
    }
        PRECISIONS(X)
#undef X
    default:
        return traits;
    }
}

/* to = (from, rounded to `precision`) x scale + shift + noise x (the group's root mean square) x a
 * normal deviate.
 *
 * The two views have one shape, and are the same or do not overlap. `from` may have any type, and
 * `to` any float type that is stored. A group is a run along the last axis. An element is left as
 * it is in `to` if either view lacks it, or if it is a reference's that was not worked out. One
 * that is not finite is copied unchanged, and no finite one becomes infinite: it stops at the
 * type's largest. With a `scale` of 0, every element of `from` counts as 0. */
struct alter_args {
    struct view from, to;
    double scale, shift, noise;
    uint64_t seed;
    uint32_t precision;
    uint32_t group; /* 0 for the precision's own; with noise and no precision, for a whole row */
};

PORTABLE int64_t alter_group_length(const struct alter_args *args)
{
    int64_t row = args->to.shape[VIEW_LAST];
    bool takes_row = args->noise != 0 && !args->precision;
    int64_t length = takes_row ? 0 : precision_traits_of(args->precision).group;
    length = args->group ? args->group : length;
    return length && length < row ? length : row;
}

PORTABLE int64_t alter_group_count(const struct alter_args *args)
{
    int64_t row = args->to.shape[VIEW_LAST], length = alter_group_length(args);
    return shape_count(args->to.shape) / row * ((row + length - 1) / length);
}

PORTABLE uint64_t alter_blocks(const struct alter_args *args)
{
    uint64_t blocks = (uint64_t)alter_group_count(args) / (ALTER_THREADS / ALTER_LANES) + 1;
    return blocks < 4096 ? blocks : 4096;
}

#endif
