#include "kernels/grid.cuh"
#include "kernels/probe_element.h"
#include "kernels/warp.cuh"

__device__ inline void probe_lanes_add(double &total, double value)
{
    value = lanes_sum(value);
    if (threadIdx.x % 32 == 0 && value != 0)
        atomicAdd(&total, value);
}

extern "C" __global__ void __launch_bounds__(PROBE_THREADS)
    kshim_distance(const __grid_constant__ distance_args args)
{
    distance mine = distance_scan(&args, grid_first(PROBE_THREADS), grid_step(PROBE_THREADS));
    distance &out = *reinterpret_cast<distance *>(args.out);
    probe_lanes_add(out.squares, mine.squares);
    probe_lanes_add(out.base_squares, mine.base_squares);
    lanes_add_to(out.negatives, mine.negatives);
    lanes_add_to(out.broken, mine.broken);
}

extern "C" __global__ void __launch_bounds__(PROBE_THREADS)
    kshim_inject(const __grid_constant__ inject_args args)
{
    inject_scan(&args, grid_first(PROBE_THREADS), grid_step(PROBE_THREADS));
}

/* Joins a value from each thread of the block, and gives all of them the result. */
template <bool Largest> __device__ inline double probe_block_join(double value)
{
    __shared__ double warps[DIVERGENCE_THREADS / 32];
    value = Largest ? lanes_max(value) : lanes_sum(value);
    __syncthreads();
    if (threadIdx.x % 32 == 0)
        warps[threadIdx.x / 32] = value;
    __syncthreads();
    value = warps[threadIdx.x % 32];
    return Largest ? lanes_max(value) : lanes_sum(value);
}

static_assert(DIVERGENCE_THREADS == 32 * 32, "a warp joins the warps' values");

extern "C" __global__ void __launch_bounds__(DIVERGENCE_THREADS)
    kshim_divergence(const __grid_constant__ divergence_args args)
{
    divergence &out = *reinterpret_cast<divergence *>(args.out);
    int64_t rows = shape_count(args.view.shape) / args.view.shape[VIEW_LAST];
    for (int64_t row = blockIdx.x; row < rows; row += gridDim.x) {
        logit_peaks mine = logit_peaks_scan(&args, row, threadIdx.x, DIVERGENCE_THREADS);
        double peak = probe_block_join<true>(mine.base), moved = probe_block_join<true>(mine.moved);
        double chosen =
            probe_block_join<true>(mine.moved == moved ? mine.base_at_moved : -INFINITY);
        logit_sums sums = logit_sums_scan(&args, row, peak, threadIdx.x, DIVERGENCE_THREADS);
        sums = {probe_block_join<false>(sums.weights), probe_block_join<false>(sums.changes),
                probe_block_join<false>(sums.growths)};
        if (threadIdx.x == 0) {
            atomicAdd(&out.kl, logit_kl(sums));
            atomicAdd(reinterpret_cast<unsigned long long *>(&out.agreeing), chosen == peak);
        }
    }
}
