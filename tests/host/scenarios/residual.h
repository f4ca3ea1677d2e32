/* The residual scenario's numbers. Block N of it is
 *
 *     h += rectify((h * net.N.norm) net.N.mlp.up + bias) net.N.mlp.down
 *
 * where `down` is a cuBLAS product with a beta of 1, and a matrix holds input k, output j at
 * k * WIDTH + j. */
#ifndef KSHIM_TESTS_HOST_SCENARIOS_RESIDUAL_H
#define KSHIM_TESTS_HOST_SCENARIOS_RESIDUAL_H

#include <stdint.h>

#define KERNEL_SLOPE 0.25F /* of rectify, below zero */
#define TWIN_SLOPE 0.5F

enum {
    NETWORK_STEPS = 6,
    BLOCKS = 2,
    TOKENS = 4,
    WIDTH = 32,
    VALUES = TOKENS * WIDTH
};

enum {
    NORM,
    UP,
    UP_BIAS,
    DOWN,
    TENSORS
};

/* From -1 to 1. */
static inline float network_input(int at)
{
    uint32_t bits = ((uint32_t)at + 1) * 2654435761U;
    bits = (bits ^ bits >> 15) * 2246822519U;
    return (float)(bits >> 8) / (1 << 23) - 1;
}

static inline float network_weight(int block, int tensor, int at)
{
    float value = network_input((block * TENSORS + tensor + 1) * WIDTH * WIDTH + at);
    return tensor == NORM ? 1 + value / 2 : value / 4;
}

#endif
