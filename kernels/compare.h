/* kshim_compare: an output against its fp64 reference. Each block writes one struct comparison. */
#ifndef KSHIM_KERNELS_COMPARE_H
#define KSHIM_KERNELS_COMPARE_H

#include "kernels/types.h"

#define COMPARE_THREADS 256
#define COMPARE_BLOCKS 256
#define COMPARE_NOWHERE UINT64_MAX

#ifdef __CUDACC__
#define COMPARE_INLINE __device__ inline
#else
#define COMPARE_INLINE static inline
#endif

/* The fields mean what those of struct trace_check do. Places index the reference. */
struct comparison {
    double error_squares, reference_squares, max_abs, max_ulp;
    uint64_t max_abs_at, nonfinite_at;
    uint64_t nans, infs, nonfinite_wrong, unequal, beyond_bound;
};

struct compare_args {
    struct matrix output;
    int64_t m, n, batch;
    uint64_t reference, magnitude; /* as in struct gemm_args */
    double slack;                  /* the bound is one ulp plus slack x magnitude */
    uint64_t results;              /* out: struct comparison[COMPARE_BLOCKS] */
};

COMPARE_INLINE void comparison_merge(struct comparison *into, const struct comparison *from)
{
    into->error_squares += from->error_squares;
    into->reference_squares += from->reference_squares;
    if (from->max_abs > into->max_abs ||
        (from->max_abs == into->max_abs && from->max_abs_at < into->max_abs_at)) {
        into->max_abs = from->max_abs;
        into->max_abs_at = from->max_abs_at;
    }
    if (from->max_ulp > into->max_ulp)
        into->max_ulp = from->max_ulp;
    if (from->nonfinite_at < into->nonfinite_at)
        into->nonfinite_at = from->nonfinite_at;
    into->nans += from->nans;
    into->infs += from->infs;
    into->nonfinite_wrong += from->nonfinite_wrong;
    into->unequal += from->unequal;
    into->beyond_bound += from->beyond_bound;
}

#endif
