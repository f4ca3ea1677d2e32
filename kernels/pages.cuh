#include "kernels/pages.h"

/* One-to-one in `word`, so changing a single word always changes the page's sum. */
__device__ inline uint64_t pages_mix(uint64_t word, uint64_t place)
{
    uint64_t x = word + (place + 1) * 0x9e3779b97f4a7c15ull;
    x = (x ^ x >> 32) * 0xd6e8feb86659fd93ull;
    x = (x ^ x >> 32) * 0xd6e8feb86659fd93ull;
    return x ^ x >> 32;
}

/* How many 16-byte words can be taken whole. The rest goes byte by byte. */
__device__ inline uint32_t pages_words(uint64_t addresses, uint32_t bytes)
{
    return addresses % sizeof(ulonglong2) ? 0 : bytes / sizeof(ulonglong2);
}

extern "C" __global__ void kshim_pages_sum(const pages_args args)
{
    __shared__ unsigned long long total;
    page &mine = reinterpret_cast<page *>(args.pages)[blockIdx.x];
    uint64_t live = mine.address[PAGE_LIVE];
    uint32_t bytes = mine.bytes, words = pages_words(live, bytes);
    if (threadIdx.x == 0)
        total = 0;
    __syncthreads();

    uint64_t sum = 0;
    for (uint32_t i = threadIdx.x; i < words; i += PAGES_THREADS) {
        ulonglong2 word = reinterpret_cast<const ulonglong2 *>(live)[i];
        sum += pages_mix(word.x, i * 16) + pages_mix(word.y, i * 16 + 8);
    }
    for (uint32_t i = words * 16 + threadIdx.x; i < bytes; i += PAGES_THREADS)
        sum += pages_mix(reinterpret_cast<const uint8_t *>(live)[i], i);
    for (int lane = 16; lane; lane /= 2)
        sum += __shfl_down_sync(~0u, sum, lane);
    if (threadIdx.x % 32 == 0)
        atomicAdd(&total, sum);
    __syncthreads();
    if (threadIdx.x == 0)
        mine.sum[PAGE_LIVE] = total;
}

extern "C" __global__ void kshim_pages_copy(const pages_args args)
{
    page &mine = reinterpret_cast<page *>(args.pages)[blockIdx.x];
    bool skip = args.changed_only && mine.sum[PAGE_LIVE] == mine.sum[args.saved];
    __syncthreads(); /* every thread has read the sums before one of them changes */
    if (skip)
        return;
    if (args.save && threadIdx.x == 0)
        mine.sum[args.saved] = mine.sum[PAGE_LIVE];
    if (!mine.address[args.saved])
        return;

    uint64_t from = mine.address[args.save ? (uint32_t)PAGE_LIVE : args.saved];
    uint64_t to = mine.address[args.save ? args.saved : (uint32_t)PAGE_LIVE];
    uint32_t bytes = mine.bytes, words = pages_words(from | to, bytes);
    /* Streaming loads, so that an undo pushes little of a hot kernel's data out of the cache. */
    for (uint32_t i = threadIdx.x; i < words; i += PAGES_THREADS)
        reinterpret_cast<ulonglong2 *>(to)[i] = __ldcs(reinterpret_cast<ulonglong2 *>(from) + i);
    for (uint32_t i = words * 16 + threadIdx.x; i < bytes; i += PAGES_THREADS)
        reinterpret_cast<uint8_t *>(to)[i] = reinterpret_cast<const uint8_t *>(from)[i];
}
