/* Clock stamps. They are a module of their own because every traced program loads them. */
#include <stdint.h>

/* For one thread. */
extern "C" __global__ void kshim_stamp(uint64_t *slot)
{
    uint64_t now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    *slot = now;
}

/* For one block. */
extern "C" __global__ void kshim_stamps_copy(uint64_t *to, const uint64_t *from, uint32_t count)
{
    for (uint32_t i = threadIdx.x; i < count; i += blockDim.x)
        to[i] = from[i];
}
