#include "kernels/gauges.h"

#define PEAK_SUMS 32
#define PEAK_UNROLL 8

struct peak_state {
    uint32_t sums[PEAK_SUMS], zeros[4];
    uint64_t tile;
};

template <int Kind> __device__ inline void peak_turn(peak_state &)
{
}

template <> __device__ inline void peak_turn<PEAK_FP32>(peak_state &state)
{
#pragma unroll
    for (uint32_t &sum : state.sums)
        asm volatile("fma.rn.f32 %0, %0, %1, %1;" : "+r"(sum) : "r"(state.zeros[0]));
}

// clang-format off
#define PEAK_TWO(i) "+r"(state.sums[i]), "+r"(state.sums[i + 1])
#define PEAK_FOUR(i) PEAK_TWO(i), PEAK_TWO(i + 2)
#define PEAK_ZEROS "r"(state.zeros[0]), "r"(state.zeros[1]), "r"(state.zeros[2]), "r"(state.zeros[3])

#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
/* Hopper reaches its peak only with wgmma, which takes one operand from shared memory. */
#define PEAK_TENSOR_TURN(kind, shape, flags)                                                       \
    template <> __device__ inline void peak_turn<kind>(peak_state &state)                          \
    {                                                                                              \
        asm volatile("wgmma.mma_async.sync.aligned." shape                                         \
                     " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15,"     \
                     " %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30," \
                     " %31}, {%32, %33, %34, %35}, %36, 1" flags ";"                               \
                     : PEAK_FOUR(0), PEAK_FOUR(4), PEAK_FOUR(8), PEAK_FOUR(12), PEAK_FOUR(16),     \
                       PEAK_FOUR(20), PEAK_FOUR(24), PEAK_FOUR(28)                                 \
                     : PEAK_ZEROS, "l"(state.tile));                                               \
    }
PEAK_TENSOR_TURN(PEAK_TF32, "m64n64k8.f32.tf32.tf32", ", 1, 1")
PEAK_TENSOR_TURN(PEAK_16_BIT, "m64n64k16.f32.f16.f16", ", 1, 1, 0")
PEAK_TENSOR_TURN(PEAK_8_BIT, "m64n64k32.s32.s8.s8", "")
#define PEAK_WARPGROUP(instruction) asm volatile("wgmma." instruction ";" : : : "memory")

#elif __CUDA_ARCH__ >= 800
#define PEAK_TENSOR_TURN(kind, shape, held, operands)                                              \
    template <> __device__ inline void peak_turn<kind>(peak_state &state)                          \
    {                                                                                              \
        _Pragma("unroll") for (int i = 0; i < PEAK_SUMS; i += 4)                                   \
            asm volatile("mma.sync.aligned." shape operands : held(i) : PEAK_ZEROS);               \
    }
#define PEAK_WIDE " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%4, %5}, {%0, %1, %2, %3};"
PEAK_TENSOR_TURN(PEAK_TF32, "m16n8k8.row.col.f32.tf32.tf32.f32", PEAK_FOUR, PEAK_WIDE)
PEAK_TENSOR_TURN(PEAK_8_BIT, "m16n8k32.row.col.s32.s8.s8.s32", PEAK_FOUR, PEAK_WIDE)
/* GeForce cards sum in fp16 twice as fast as in fp32. */
PEAK_TENSOR_TURN(PEAK_16_BIT, "m16n8k16.row.col.f16.f16.f16.f16", PEAK_TWO,
                 " {%0, %1}, {%2, %3, %4, %5}, {%2, %3}, {%0, %1};")
#endif
// clang-format on

#ifndef PEAK_WARPGROUP
#define PEAK_WARPGROUP(instruction)
#endif

template <int Kind> __device__ inline void peak_run(const peak_args &args, uint64_t tile)
{
    peak_state state;
    state.tile = tile;
#pragma unroll
    for (int i = 0; i < 4; i++)
        state.zeros[i] = args.zero * (threadIdx.x + PEAK_SUMS + i);
#pragma unroll
    for (int i = 0; i < PEAK_SUMS; i++)
        state.sums[i] = args.zero * (i + threadIdx.x);
    for (uint32_t turn = 0; turn < args.turns; turn += PEAK_UNROLL) {
        if (Kind != PEAK_FP32)
            PEAK_WARPGROUP("fence.sync.aligned");
#pragma unroll
        for (int i = 0; i < PEAK_UNROLL; i++)
            peak_turn<Kind>(state);
        if (Kind != PEAK_FP32) {
            PEAK_WARPGROUP("commit_group.sync.aligned");
            PEAK_WARPGROUP("wait_group.sync.aligned 0");
        }
    }
    uint32_t seen = 0;
#pragma unroll
    for (uint32_t sum : state.sums)
        seen |= sum;
    if (seen) /* never, but the compiler must keep the sums */
        *reinterpret_cast<uint32_t *>(args.out) = seen;
}

extern "C" __global__ void __launch_bounds__(PEAK_THREADS) kshim_peak(const peak_args args)
{
    /* 64 columns of 32 bytes, described as blocks of 8 by 16 bytes that lie 128 and 256 apart. */
    __shared__ __align__(128) uint32_t zeros[PEAK_THREADS];
    zeros[threadIdx.x] = 0;
#if __CUDA_ARCH__ >= 900
    asm volatile("fence.proxy.async.shared::cta;" : : : "memory");
#endif
    __syncthreads();
    uint64_t tile = __cvta_generic_to_shared(zeros) % (1 << 18) / 16 | uint64_t{128 / 16} << 16 |
                    uint64_t{256 / 16} << 32;
    if (args.kind == PEAK_FP32)
        peak_run<PEAK_FP32>(args, tile);
    else if (args.kind == PEAK_TF32)
        peak_run<PEAK_TF32>(args, tile);
    else if (args.kind == PEAK_16_BIT)
        peak_run<PEAK_16_BIT>(args, tile);
    else
        peak_run<PEAK_8_BIT>(args, tile);
}
