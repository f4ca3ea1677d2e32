/* Kernels that measure the GPU itself. */
#ifndef KSHIM_KERNELS_GAUGES_H
#define KSHIM_KERNELS_GAUGES_H

#include "kernels/portable.h"

/* kshim_hold, one thread: keeps its stream waiting until the host has queued what follows, and then
 * reads the processor's clock against the global timer. */
struct hold_args {
    uint64_t release; /* a uint32_t in pinned memory, which the host sets; 0 for no wait */
    uint64_t most_ns; /* so that a host which is itself waiting for the GPU is not stuck */
    uint64_t out;     /* struct hold_result */
};

struct hold_result {
    uint64_t cycles, ns;
    uint64_t tick_ns; /* the least step that the timer took */
    uint64_t timed_out;
};

/* kshim_latency, one thread: loads LATENCY_LINES cache lines through L2, each after the last has
 * come. With `discard` it first drops them from L2, which loses what they held. */
#define LATENCY_LINES 256
#define LATENCY_STRIDE 1152 /* an odd number of lines, and too far apart to be fetched together */
#define LATENCY_BYTES ((uint64_t)LATENCY_LINES * LATENCY_STRIDE)

struct latency_args {
    uint64_t address;
    uint64_t out; /* a uint64_t: the nanoseconds that all the loads took */
    uint32_t discard;
};

/* kshim_peak: arithmetic of one kind as fast as the GPU can, on zeros, which draw the least power.
 * The kinds after fp32 need tensor cores, and do nothing unless peak_has_tensor_cores. */
#define PEAK_THREADS 512

enum peak_kind {
    PEAK_FP32,
    PEAK_TF32,
    PEAK_16_BIT,
    PEAK_8_BIT,
    PEAK_KINDS
};

struct peak_args {
    uint64_t out; /* a uint32_t that is never written */
    uint32_t kind, turns;
    uint32_t zero;
};

/* Later GPUs have faster instructions than these kernels use. */
PORTABLE bool peak_has_tensor_cores(int major)
{
    return major == 8 || major == 9;
}

/* Of one thread in one turn. With tensor cores, a warp multiplies 16 rows by 64 columns over 32
 * bytes of depth. */
PORTABLE double peak_operations(uint32_t kind)
{
    int depth = kind == PEAK_TF32 ? 8 : kind == PEAK_16_BIT ? 16 : 32;
    return kind == PEAK_FP32 ? 2.0 * 32 : 2.0 * 16 * 64 * depth / 32;
}

#endif
