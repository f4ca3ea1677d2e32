#include "shim/program/floats.h"

#include <string.h>

union single {
    float value;
    uint32_t bits;
};

size_t element_bytes(enum element_type type)
{
    return type == ELEMENT_F32 ? 4 : 2;
}

static float half_widen(uint32_t half)
{
    uint32_t exponent = half >> 10 & 31, fraction = half & 1023;
    union single wide = {.value = (float)fraction * 0x1p-24F};
    if (exponent)
        wide.bits = (exponent == 31 ? 255 : exponent + 127 - 15) << 23 | fraction << 13;
    wide.bits |= (half & 0x8000) << 16;
    return wide.value;
}

static uint32_t shift_to_nearest_even(uint32_t bits, uint32_t shift)
{
    return (bits + (1U << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

static uint16_t half_narrow(uint32_t bits)
{
    uint32_t sign = bits >> 16 & 0x8000, size = bits & 0x7fffffff, exponent = size >> 23;
    if (exponent > 127 + 15)
        return (uint16_t)(sign | (size > 0x7f800000 ? 0x7e00 : 0x7c00));
    if (exponent >= 127 - 14)
        return (uint16_t)(sign | shift_to_nearest_even(size - ((127U - 15) << 23), 13));
    if (exponent >= 127 - 25)
        return (uint16_t)(sign |
                          shift_to_nearest_even((size & 0x7fffff) | 0x800000, 126 - exponent));
    return (uint16_t)sign;
}

float element_load(enum element_type type, const void *from)
{
    union single loaded = {.bits = 0};
    memcpy(&loaded.bits, from, element_bytes(type));
    if (type == ELEMENT_F16)
        return half_widen(loaded.bits);
    if (type == ELEMENT_BF16)
        loaded.bits <<= 16;
    return loaded.value;
}

void element_store(enum element_type type, void *to, float value)
{
    uint32_t bits = (union single){.value = value}.bits;
    if (type == ELEMENT_F16)
        bits = half_narrow(bits);
    else if (type == ELEMENT_BF16)
        bits = (bits & 0x7fffffff) > 0x7f800000 ? 0x7fc0 : shift_to_nearest_even(bits, 16);
    memcpy(to, &bits, element_bytes(type));
}
