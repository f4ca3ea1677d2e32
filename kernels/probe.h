/* The device side of blame: taking a tensor's error, putting it back enlarged, and measuring how
 * far a later tensor has moved. Any grid will do. */
#ifndef KSHIM_KERNELS_PROBE_H
#define KSHIM_KERNELS_PROBE_H

#include "kernels/element.h"
#include "kernels/view.h"

#define PROBE_THREADS 256
#define DIVERGENCE_THREADS 1024

/* The caller zeroes it. Sums are over the elements that are finite in both tensors. */
struct distance {
    double squares, base_squares;
    uint64_t negatives; /* finite elements below zero, in either */
    uint64_t broken;    /* elements that are finite in only one */
};

/* kshim_distance: adds how far `view` is from `base`, which has its shape, to the struct distance
 * at `out`. Unless `errors` is 0, that float[] gets view - base, and 0 where there is no such
 * figure. */
struct distance_args {
    struct view view, base;
    uint64_t errors, out;
};

enum injection {
    INJECT_ERRORS,   /* adds gain x errors */
    INJECT_SHUFFLED, /* the same with random signs */
    INJECT_FLIPS,    /* flips the last bit of a tenth of the elements */
};

/* Integers may be indices. */
PORTABLE bool type_takes_injection(uint32_t type)
{
    return type_is_float(type) || byte_levels_offset(type);
}

/* kshim_inject: changes the finite elements of a tensor of such a type, and leaves them finite. */
struct inject_args {
    struct view view;
    uint64_t errors, seed;
    double gain;
    uint32_t injection;
    uint32_t stays_positive; /* no element falls below a quarter of its value */
};

/* The caller zeroes it. Both are sums over the rows. */
struct divergence {
    double kl;
    uint64_t agreeing; /* rows whose largest logit is at one of the base's largest */
};

/* kshim_divergence: compares the softmax of each row of `base` with that of base + share x (view -
 * base), and adds to the struct divergence at `out`. A block of DIVERGENCE_THREADS takes a row. */
struct divergence_args {
    struct view view, base;
    double share;
    uint64_t out;
};

#endif
