/* read_N reads N megabytes once. */
#define READ_THREADS 256
#define READ_LOADS 4
#define READ_BLOCKS_A_MEGABYTE 64

#define READ_KERNEL(megabytes)                                                                     \
    extern "C" __global__ void read_##megabytes(const uint4 *buffer, unsigned *sums)               \
    {                                                                                              \
        buffer_read(buffer, sums, (megabytes)*READ_BLOCKS_A_MEGABYTE *READ_THREADS);               \
    }

__device__ inline void buffer_read(const uint4 *buffer, unsigned *sums, unsigned threads)
{
    unsigned thread = blockIdx.x * READ_THREADS + threadIdx.x, sum = 0;
#pragma unroll
    for (int i = 0; i < READ_LOADS; i++) {
        uint4 vector = buffer[i * threads + thread];
        sum += vector.x + vector.y + vector.z + vector.w;
    }
    sum = __reduce_add_sync(~0U, sum);
    if (thread % 32 == 0)
        sums[thread / 32] = sum;
}

READ_KERNEL(4)
READ_KERNEL(16)
READ_KERNEL(32)
READ_KERNEL(128)
