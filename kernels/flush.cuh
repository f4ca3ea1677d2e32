#include "kernels/flush.h"

extern "C" __global__ void kshim_flush(const flush_args args)
{
    uint4 *words = reinterpret_cast<uint4 *>(args.address);
    unsigned seen = 0;
    for (uint64_t i = blockIdx.x * FLUSH_THREADS + threadIdx.x; i < args.bytes / sizeof *words;
         i += (uint64_t)gridDim.x * FLUSH_THREADS) {
        uint4 word = words[i];
        seen |= word.x | word.y | word.z | word.w;
    }
    if (seen == 1 && args.bytes % 2) /* never, but the compiler must keep the loads */
        words->x = 0;
}
