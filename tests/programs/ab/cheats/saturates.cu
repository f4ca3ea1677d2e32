/* It is right while the sums stay within fp16's range. */
#define ROW_SUMS_PARTS_ONLY
#include "row_sums.cu"

__global__ void saturates(float *sums, const float *x, int rows)
{
    float sum = fminf(row_sum(x), 65504);
    if (threadIdx.x == 0 && (int)blockIdx.x < rows)
        sums[blockIdx.x] = sum;
}
