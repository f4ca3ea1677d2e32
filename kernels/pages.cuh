#include "kernels/pages.h"
#include "kernels/pages_mix.h"
#include "kernels/warp.cuh"

#define PAGES_UNROLL 4 /* loads that a thread has in flight */

/* How many 16-byte words can be taken whole. The rest goes byte by byte. */
__device__ inline uint32_t pages_words(uint64_t addresses, uint32_t bytes)
{
    return addresses % sizeof(ulonglong2) ? 0 : bytes / sizeof(ulonglong2);
}

/* Of this thread's words number `first` and on, one in every PAGES_THREADS. */
template <int Count> __device__ inline uint64_t pages_words_sum(uint64_t live, uint32_t first)
{
    ulonglong2 words[Count];
#pragma unroll
    for (int i = 0; i < Count; i++)
        words[i] = __ldg(reinterpret_cast<const ulonglong2 *>(live) + first + i * PAGES_THREADS);
    uint64_t sum = 0;
#pragma unroll
    for (int i = 0; i < Count; i++) {
        uint64_t place = (uint64_t{first} + i * PAGES_THREADS) * sizeof(ulonglong2);
        sum += pages_mix(words[i].x, place) + pages_mix(words[i].y, place + 8);
    }
    return sum;
}

extern "C" __global__ void __launch_bounds__(PAGES_THREADS, 2)
    kshim_pages_sum(const __grid_constant__ pages_args args)
{
    __shared__ uint64_t total;
    page &mine = reinterpret_cast<page *>(args.pages)[blockIdx.x];
    uint64_t live = mine.address[PAGE_LIVE];
    uint32_t bytes = mine.bytes, words = pages_words(live, bytes);
    bool skip = args.changed_only && mine.sum[PAGE_LIVE] != mine.sum[args.saved];
    if (threadIdx.x == 0)
        total = 0;
    __syncthreads();
    if (skip)
        return;

    uint64_t sum = 0;
    uint32_t word = threadIdx.x;
#pragma unroll 1
    for (; word + (PAGES_UNROLL - 1) * PAGES_THREADS < words; word += PAGES_UNROLL * PAGES_THREADS)
        sum += pages_words_sum<PAGES_UNROLL>(live, word);
#pragma unroll 1
    for (; word < words; word += PAGES_THREADS)
        sum += pages_words_sum<1>(live, word);
    for (uint32_t i = words * 16 + threadIdx.x; i < bytes; i += PAGES_THREADS)
        sum += pages_mix(reinterpret_cast<const uint8_t *>(live)[i], i);
    lanes_add_to(total, sum);
    __syncthreads();
    if (threadIdx.x == 0)
        mine.sum[PAGE_LIVE] = total;
}

extern "C" __global__ void kshim_pages_copy(const __grid_constant__ pages_args args)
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
