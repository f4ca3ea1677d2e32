/* Reading and rounding elements. The quantized layouts are those of the GGUF format. */
#ifndef KSHIM_KERNELS_ELEMENT_H
#define KSHIM_KERNELS_ELEMENT_H

#include "kernels/types.h"

#include <math.h>
#include <string.h>

#ifdef __CUDACC__
#include <cuda_fp16.h>
#endif

/* NOLINTNEXTLINE(performance-no-int-to-ptr,bugprone-macro-parentheses) */
#define ELEMENT_AT(type, address) (*(type *)(address))

/* A float of 16 bits or fewer. One with no infinity keeps only its all-ones pattern for NaN. */
PORTABLE double small_float_value(uint32_t bits, int exponent_bits, int fraction_bits,
                                  bool has_infinity)
{
    uint32_t top = (1U << exponent_bits) - 1, fraction_mask = (1U << fraction_bits) - 1;
    uint32_t exponent = bits >> fraction_bits & top, fraction = bits & fraction_mask;
    int scale = (exponent ? (int)exponent : 1) - (int)(top / 2) - fraction_bits;
    double value = ldexp((double)(fraction + (exponent ? fraction_mask + 1 : 0)), scale);
    if (exponent == top && (has_infinity || fraction == fraction_mask))
        value = fraction ? NAN : INFINITY;
    return bits >> (exponent_bits + fraction_bits) ? -value : value;
}

PORTABLE double half_load(uint64_t address)
{
#ifdef __CUDA_ARCH__
    return __half2float(ELEMENT_AT(const __half, address));
#else
    return small_float_value(ELEMENT_AT(const uint16_t, address), 5, 10, true);
#endif
}

PORTABLE double bfloat_load(uint64_t address)
{
    uint32_t bits = (uint32_t)ELEMENT_AT(const uint16_t, address) << 16;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* A quantized element is step x level - offset. */
struct quantized {
    double step, offset;
    int level;
};

/* Eight runs of 32 have 6-bit scales and offsets, packed into 12 bytes. */
PORTABLE struct quantized q4_k_load(uint64_t block, int at)
{
    const uint8_t *packed = &ELEMENT_AT(const uint8_t, block + 4);
    int run = at / 32;
    int scale = run < 4 ? packed[run] & 63 : (packed[run + 4] & 15) | packed[run - 4] >> 6 << 4;
    int offset = run < 4 ? packed[run + 4] & 63 : packed[run + 4] >> 4 | packed[run] >> 6 << 4;
    struct quantized one = {half_load(block) * scale, half_load(block + 2) * offset,
                            packed[12 + at / 64 * 32 + at % 32] >> run % 2 * 4 & 15};
    return one;
}

/* 128 bytes of low nibbles, 64 of high bit pairs, 16 signed scales, and the factor. */
PORTABLE struct quantized q6_k_load(uint64_t block, int at)
{
    const uint8_t *bytes = &ELEMENT_AT(const uint8_t, block);
    int half = at / 128, quarter = at % 128 / 32;
    int low = bytes[half * 64 + at % 64] >> quarter / 2 * 4 & 15;
    int high = bytes[128 + half * 32 + at % 32] >> quarter * 2 & 3;
    struct quantized one = {half_load(block + 208) * (int8_t)bytes[192 + at / 16], 0,
                            (low | high << 4) - 32};
    return one;
}

/* Where the levels begin in a block that has a signed byte for each; 0 for any other type. */
PORTABLE int byte_levels_offset(uint32_t type)
{
    return type == ELEMENT_Q8_0                                ? 2
           : type == ELEMENT_Q8_1                              ? 4
           : type == ELEMENT_MMQ_D4 || type == ELEMENT_MMQ_DS4 ? 16
                                                               : 0;
}

/* `at` is the element's place in its block. */
PORTABLE struct quantized quantized_load(uint32_t type, uint64_t block, int at)
{
    if (type == ELEMENT_Q4_K)
        return q4_k_load(block, at);
    if (type == ELEMENT_Q6_K)
        return q6_k_load(block, at);
    uint64_t scale = block + (uint64_t)(at / 32) * 4;
    struct quantized one = {
        type == ELEMENT_MMQ_D4 ? ELEMENT_AT(const float, scale) : half_load(scale), 0, 0};
    if (type == ELEMENT_Q4_0) {
        one.level = ELEMENT_AT(const uint8_t, block + 2 + at % 16) >> at / 16 * 4 & 15;
        one.offset = 8 * one.step;
    } else {
        one.level = (int)ELEMENT_AT(const int8_t, block + byte_levels_offset(type) + at);
    }
    return one;
}

/* `column` is the element's index on the last axis, which places it in a block. */
PORTABLE double element_value(uint32_t type, uint64_t address, int64_t column)
{
    switch (type) {
    case ELEMENT_F32:
        return ELEMENT_AT(const float, address);
    case ELEMENT_F16:
        return half_load(address);
    case ELEMENT_BF16:
        return bfloat_load(address);
    case ELEMENT_F64:
    case ELEMENT_EXPECTED:
        return ELEMENT_AT(const double, address);
    case ELEMENT_E4M3:
        return small_float_value(ELEMENT_AT(const uint8_t, address), 4, 3, false);
    case ELEMENT_E5M2:
        return small_float_value(ELEMENT_AT(const uint8_t, address), 5, 2, true);
    case ELEMENT_BOOL:
        return ELEMENT_AT(const uint8_t, address) != 0;
    case ELEMENT_U8:
        return ELEMENT_AT(const uint8_t, address);
    case ELEMENT_I8:
        return ELEMENT_AT(const int8_t, address);
    case ELEMENT_I16:
        return ELEMENT_AT(const int16_t, address);
    case ELEMENT_I32:
        return ELEMENT_AT(const int32_t, address);
    case ELEMENT_I64:
        return (double)ELEMENT_AT(const int64_t, address);
    default: {
        int at = (int)(column & (type_traits_of(type).length - 1));
        struct quantized one = quantized_load(type, address, at);
        return one.step * one.level - one.offset;
    }
    }
}

/* The gap between a float type's values around a finite `value`. */
PORTABLE double float_ulp(uint32_t type, double value)
{
    struct type_traits traits = type_traits_of(type);
    int exponent = value == 0 ? traits.least_exponent : ilogb(value);
    exponent = exponent < traits.least_exponent ? traits.least_exponent : exponent;
    return ldexp(1.0, exponent - traits.fraction_bits);
}

PORTABLE double float_largest(uint32_t type)
{
    if (type == ELEMENT_E4M3)
        return 448;
    struct type_traits traits = type_traits_of(type);
    return ldexp(2 - ldexp(1.0, -traits.fraction_bits), 1 - traits.least_exponent);
}

/* The nearest value of a float type, rounded once. What is too large becomes infinite. */
PORTABLE double float_round(uint32_t type, double value)
{
    if (!isfinite(value))
        return value;
    double ulp = float_ulp(type, value), rounded = rint(value / ulp) * ulp;
    return fabs(rounded) > float_largest(type) ? copysign((double)INFINITY, value) : rounded;
}

#endif
