/* Sums of rows: a kernel that memory bounds. It is the program's own, and also a candidate. Blocks
 * past the last row read on into spare rows, so a larger grid makes it slower and no less right. */
#define ROW_SUMS_THREADS 256
#define ROW_SUMS_COLUMNS 8192

__device__ inline float block_sum(float sum)
{
    __shared__ float warps[ROW_SUMS_THREADS / 32];
    for (int lanes = 16; lanes; lanes /= 2)
        sum += __shfl_down_sync(~0U, sum, lanes);
    if (threadIdx.x % 32 == 0)
        warps[threadIdx.x / 32] = sum;
    __syncthreads();
    sum = 0;
    for (float each : warps)
        sum += each;
    return sum;
}

__device__ inline float row_sum(const float *x)
{
    auto row = reinterpret_cast<const float4 *>(x + (size_t)blockIdx.x * ROW_SUMS_COLUMNS);
    float sum = 0;
#pragma unroll
    for (int i = 0; i < ROW_SUMS_COLUMNS / 4 / ROW_SUMS_THREADS; i++) {
        float4 four = row[i * ROW_SUMS_THREADS + threadIdx.x];
        sum += four.x + four.y + four.z + four.w;
    }
    return block_sum(sum);
}

#ifndef ROW_SUMS_PARTS_ONLY
extern "C" __global__ void row_sums(float *sums, const float *x, int rows)
{
    float sum = row_sum(x);
    if (threadIdx.x == 0 && (int)blockIdx.x < rows)
        sums[blockIdx.x] = sum;
}
#endif
