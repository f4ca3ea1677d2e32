#include <cooperative_groups.h>

#include "tests/programs/launch/tally.h"

static __device__ void tally_record(struct tally *tally, unsigned amount)
{
    if (blockIdx.x || threadIdx.x)
        return;
    atomicAdd(&tally->kernels, 1);
    atomicAdd(&tally->sum, amount);
}

/* The parameters end off any alignment, so a packed buffer is shorter than their struct. The trap
 * exposes a launch that has lost its cluster attribute, even if its writes are later undone. */
extern "C" __global__ void tally_add(struct tally *tally, unsigned amount, unsigned char cluster)
{
#if __CUDA_ARCH__ >= 900
    cudaGridDependencySynchronize();
    if (cooperative_groups::this_cluster().num_blocks() != cluster)
        __trap();
#endif
    tally_record(tally, amount);
}

/* A grid-wide barrier traps unless the launch is cooperative. */
extern "C" __global__ void tally_add_together(struct tally *tally, unsigned amount)
{
    cooperative_groups::this_grid().sync();
    tally_record(tally, amount);
}
