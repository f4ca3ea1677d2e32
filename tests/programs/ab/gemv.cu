/* out = a b^T in bf16, for a few rows of a. A warp takes one row of b, and k is a multiple of 8. */
typedef unsigned short bf16;

static __device__ float pair_product(unsigned a, unsigned b)
{
    return __uint_as_float(a << 16) * __uint_as_float(b << 16) +
           __uint_as_float(a & 0xffff0000) * __uint_as_float(b & 0xffff0000);
}

__global__ void gemv(bf16 *out, const uint4 *a, const uint4 *b, int n, int k)
{
    int column = (blockIdx.x * blockDim.x + threadIdx.x) / 32, row = blockIdx.y;
    float sum = 0;
    if (column >= n)
        return;
#pragma unroll 8
    for (int i = threadIdx.x % 32; i < k / 8; i += 32) {
        uint4 x = a[row * (k / 8) + i], w = b[(size_t)column * (k / 8) + i];
        sum += pair_product(x.x, w.x) + pair_product(x.y, w.y) + pair_product(x.z, w.z) +
               pair_product(x.w, w.w);
    }
    for (int lanes = 16; lanes; lanes /= 2)
        sum += __shfl_down_sync(~0U, sum, lanes);
    unsigned bits = __float_as_uint(sum);
    if (threadIdx.x % 32 == 0)
        out[row * n + column] = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
