/* A matrix product that the program asked a library for. */
#ifndef KSHIM_SHIM_PROGRAM_PRODUCT_H
#define KSHIM_SHIM_PROGRAM_PRODUCT_H

#include "kernels/gemm.h"
#include "shim/driver/driver.h"

/* The least precision that the call allows the library to work in. */
enum precision {
    PRECISION_FP32,
    PRECISION_TF32,      /* inputs rounded to tf32, sums in fp32 */
    PRECISION_FAST_FP16, /* inputs rounded to fp16, sums in fp32 */
    PRECISION_FAST_BF16,
    PRECISION_FP16, /* sums in fp16 */
};

struct product {
    const char *function;
    const char *unsupported; /* why the reference cannot stand for it; null if it can */
    CUstream stream;
    struct gemm_args gemm; /* less its factors and outputs */
    struct matrix d;
    enum precision precision;
    const void *alpha, *beta;
    enum element_type factor_type;
    bool factors_on_device;
};

/* One that was captured into a graph. It is kept for the life of the process. */
struct captured_product {
    uint64_t key;
    struct product product;
    uint32_t alpha, beta; /* their bits, where they were given on the host */
    uint32_t kernels;     /* that the library launched for it */
};

#endif
