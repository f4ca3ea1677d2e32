/* Writing float elements, and the random numbers that are mixed into them. */
#ifndef KSHIM_KERNELS_STORE_H
#define KSHIM_KERNELS_STORE_H

#include "kernels/element.h"
#include "kernels/pages_mix.h"

/* The bits of a value that a float of 16 bits or fewer holds exactly. */
PORTABLE uint32_t small_float_bits(uint32_t type, double value)
{
    struct type_traits traits = type_traits_of(type);
    uint32_t sign = signbit(value) ? 1U << (8 * traits.bytes - 1) : 0;
    uint32_t ones = (1U << (8 * traits.bytes - 1)) - 1;
    if (isnan(value) || (isinf(value) && type == ELEMENT_E4M3))
        return ones;
    if (isinf(value))
        return sign | (ones >> traits.fraction_bits << traits.fraction_bits);
    double ulp = float_ulp(type, value);
    int exponent = ilogb(ulp) + traits.fraction_bits - traits.least_exponent;
    return sign | (((uint32_t)exponent << traits.fraction_bits) + (uint32_t)(fabs(value) / ulp));
}

/* Rounds once. A finite value stops at the type's largest. */
PORTABLE void element_put(uint32_t type, uint64_t address, double value)
{
    double largest = float_largest(type);
    if (isfinite(value) && fabs(value) > largest)
        value = copysign(largest, value);
    if (type == ELEMENT_F64)
        ELEMENT_AT(double, address) = value;
    else if (type == ELEMENT_F32)
        ELEMENT_AT(float, address) = (float)value;
    else if (type_traits_of(type).bytes == 2)
        ELEMENT_AT(uint16_t, address) = (uint16_t)small_float_bits(type, float_round(type, value));
    else
        ELEMENT_AT(uint8_t, address) = (uint8_t)small_float_bits(type, float_round(type, value));
}

PORTABLE uint64_t seeded_bits(uint64_t seed, int64_t place)
{
    return pages_mix(pages_mix(seed, 0), (uint64_t)place);
}

/* Box and Muller's transform. */
PORTABLE double seeded_normal(uint64_t seed, int64_t place)
{
    uint64_t bits = seeded_bits(seed, place);
    double radius = ((double)(bits >> 32) + 1) * 0x1p-32, turn = (double)(uint32_t)bits * 0x1p-32;
    return sqrt(-2 * log(radius)) * cos(6.283185307179586 * turn);
}

#endif
