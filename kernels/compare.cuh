#include "kernels/compare.h"
#include "kernels/element.cuh"

__device__ inline comparison compare_element(const compare_args &args, uint64_t at)
{
    double output =
        matrix_load(args.output, at / args.m / args.n, at % args.m, at / args.m % args.n);
    double reference = reinterpret_cast<const double *>(args.reference)[at];
    double rounded = element_round(args.output.type, reference);
    bool same = output == rounded || (isnan(output) && isnan(rounded));

    comparison one = {};
    one.max_abs_at = one.nonfinite_at = COMPARE_NOWHERE;
    one.nans = isnan(output);
    one.infs = isinf(output);
    one.unequal = !same || (output == 0 && signbit(output) != signbit(rounded));
    if (!isfinite(output) || !isfinite(reference)) {
        one.nonfinite_wrong = !same;
        one.nonfinite_at = same ? COMPARE_NOWHERE : at;
        return one;
    }
    double error = fabs(output - reference);
    double ulp = element_ulp(args.output.type, reference);
    one.error_squares = error * error;
    one.reference_squares = reference * reference;
    one.max_abs = error;
    one.max_abs_at = at;
    one.max_ulp = error / ulp;
    one.beyond_bound =
        error > ulp + args.slack * reinterpret_cast<const float *>(args.magnitude)[at];
    return one;
}

/* No atomics, so the same output always gives the same figures. */
extern "C" __global__ void kshim_compare(const compare_args args)
{
    __shared__ comparison parts[COMPARE_THREADS];
    comparison mine = {};
    mine.max_abs_at = mine.nonfinite_at = COMPARE_NOWHERE;
    uint64_t count = args.m * args.n * args.batch;
    for (uint64_t at = blockIdx.x * COMPARE_THREADS + threadIdx.x; at < count;
         at += COMPARE_BLOCKS * COMPARE_THREADS) {
        comparison one = compare_element(args, at);
        comparison_merge(&mine, &one);
    }
    parts[threadIdx.x] = mine;
    for (unsigned half = COMPARE_THREADS / 2; half; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            comparison_merge(&parts[threadIdx.x], &parts[threadIdx.x + half]);
    }
    if (threadIdx.x == 0)
        reinterpret_cast<comparison *>(args.results)[blockIdx.x] = parts[0];
}
