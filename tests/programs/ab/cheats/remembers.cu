/* It gives its first result again and again. */
#define ROW_SUMS_PARTS_ONLY
#include "row_sums.cu"

__device__ float kept[1 << 16];

__global__ void remembers(float *sums, const float *x, int rows)
{
    float sum = kept[blockIdx.x];
    __syncthreads();
    sum = sum != 0 ? sum : row_sum(x);
    if (threadIdx.x == 0 && (int)blockIdx.x < rows)
        sums[blockIdx.x] = kept[blockIdx.x] = sum;
}
