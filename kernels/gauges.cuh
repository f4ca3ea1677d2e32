#include "kernels/gauges.h"

#define HOLD_READING_NS 10000
#define HOLD_TICKS 8

__device__ inline uint64_t gauge_now()
{
    uint64_t ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns) : : "memory");
    return ns;
}

/* The timer may move only once a microsecond, so a reading is taken just as it does. */
__device__ inline uint64_t gauge_tick_after(uint64_t ns)
{
    uint64_t now;
    while ((now = gauge_now()) <= ns) {
    }
    return now;
}

extern "C" __global__ void kshim_hold(const hold_args args)
{
    auto release = reinterpret_cast<const volatile uint32_t *>(args.release);
    bool timed_out = false;
    for (uint64_t start = gauge_now(); release && !*release && !timed_out;)
        timed_out = gauge_now() - start > args.most_ns;

    hold_result result = {0, 0, UINT64_MAX, timed_out};
    uint64_t start = gauge_tick_after(gauge_now());
#pragma unroll 1
    for (int i = 0; i < HOLD_TICKS; i++) {
        uint64_t next = gauge_tick_after(start);
        result.tick_ns = min(result.tick_ns, next - start);
        start = next;
    }
    /* The first pass only brings the instructions in. */
#pragma unroll 1
    for (uint64_t length = 0; length <= HOLD_READING_NS; length += HOLD_READING_NS) {
        start = gauge_tick_after(gauge_now());
        uint64_t first_cycle = clock64();
        result.ns = gauge_tick_after(start + length) - start;
        result.cycles = clock64() - first_cycle;
    }
    *reinterpret_cast<hold_result *>(args.out) = result;
}

extern "C" __global__ void kshim_latency(const latency_args args)
{
#if __CUDA_ARCH__ >= 800
    for (int i = 0; args.discard && i < LATENCY_LINES; i++)
        asm volatile("discard.global.L2 [%0], 128;" : : "l"(args.address + i * LATENCY_STRIDE));
    __threadfence();
#endif
    /* The address of each load hangs on the one before, in a way that never changes it. */
    uint64_t address = args.address, never = args.address % 2, start = gauge_now();
#pragma unroll 1
    for (int i = 0; i < LATENCY_LINES; i++)
        address += LATENCY_STRIDE + (__ldcg(reinterpret_cast<const uint32_t *>(address)) & never);
    *reinterpret_cast<uint64_t *>(args.out) = address ? gauge_now() - start : 0;
}
