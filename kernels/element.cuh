/* Reading and rounding the element types, on the device. */
#ifndef KSHIM_KERNELS_ELEMENT_CUH
#define KSHIM_KERNELS_ELEMENT_CUH

#include "kernels/types.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

__device__ inline double matrix_load(const matrix &x, int64_t batch, int64_t row, int64_t column)
{
    uint64_t base = x.indirect ? reinterpret_cast<const uint64_t *>(x.address)[batch] : x.address;
    int64_t at = row * x.row_stride + column * x.column_stride + batch * x.batch_stride;
    switch (x.type) {
    case ELEMENT_F16:
        return __half2float(reinterpret_cast<const __half *>(base)[at]);
    case ELEMENT_BF16:
        return __bfloat162float(reinterpret_cast<const __nv_bfloat16 *>(base)[at]);
    default:
        return reinterpret_cast<const float *>(base)[at];
    }
}

/* The nearest value of the type, rounded once. */
__device__ inline double element_round(uint32_t type, double value)
{
    switch (type) {
    case ELEMENT_F16:
        return __half2float(__double2half(value));
    case ELEMENT_BF16:
        return __bfloat162float(__double2bfloat16(value));
    default:
        return __double2float_rn(value);
    }
}

/* The gap between the type's values around a finite `value`. */
__device__ inline double element_ulp(uint32_t type, double value)
{
    int fraction_bits = type == ELEMENT_F16 ? 10 : type == ELEMENT_BF16 ? 7 : 23;
    int least_exponent = type == ELEMENT_F16 ? -14 : -126;
    int exponent = value == 0 ? least_exponent : max(ilogb(value), least_exponent);
    return ldexp(1.0, exponent - fraction_bits);
}

#endif
