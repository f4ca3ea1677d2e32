/* kshim_gemm: D = activation(alpha A B + beta C + bias), in fp64. */
#ifndef KSHIM_KERNELS_GEMM_H
#define KSHIM_KERNELS_GEMM_H

#include "kernels/types.h"

#define GEMM_TILE 16 /* a block is GEMM_TILE x GEMM_TILE threads, and any grid will do */

enum activation {
    ACTIVATION_NONE,
    ACTIVATION_RELU,
    ACTIVATION_GELU, /* the tanh form, as cuBLASLt defines it */
};

struct gemm_args {
    struct matrix a, b, c, bias; /* m x k, k x n, m x n and m x n; no bias at address 0 */
    int64_t m, n, k, batch;
    double alpha, beta;
    uint32_t activation;
    uint64_t reference; /* out: double[batch][n][m] */
    uint64_t magnitude; /* out: float[batch][n][m], the sum of the terms' absolute values */
};

#endif
