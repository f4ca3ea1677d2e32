/* A loop that all the threads of a grid share: where this one starts, and how far it steps. */
#ifndef KSHIM_KERNELS_GRID_CUH
#define KSHIM_KERNELS_GRID_CUH

#include <stdint.h>

__device__ inline int64_t grid_first(int threads)
{
    return int64_t{blockIdx.x} * threads + threadIdx.x;
}

__device__ inline int64_t grid_step(int threads)
{
    return int64_t{gridDim.x} * threads;
}

#endif
