#include "kernels/alter_group.h"
#include "kernels/warp.cuh"

/* A warp takes a group. */
extern "C" __global__ void __launch_bounds__(ALTER_THREADS)
    kshim_alter(const __grid_constant__ alter_args args)
{
    constexpr int warps = ALTER_THREADS / ALTER_LANES;
    int lane = threadIdx.x % ALTER_LANES;
    int64_t count = alter_group_count(&args);
    for (int64_t group = int64_t{blockIdx.x} * warps + threadIdx.x / ALTER_LANES; group < count;
         group += int64_t{gridDim.x} * warps) {
        alter_span span = alter_span_of(&args, group);
        alter_sizes sizes = {0, 0, 0};
        if (alter_needs_sizes(&args)) {
            sizes = alter_measure(&args, span, lane, ALTER_LANES);
            sizes = {lanes_max(sizes.largest), lanes_sum(sizes.squares), lanes_sum(sizes.count)};
        }
        alter_apply(&args, span, sizes, lane, ALTER_LANES);
    }
}
