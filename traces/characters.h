/* Names in a trace are any bytes at all. This tells which of them are UTF-8. */
#ifndef KSHIM_TRACES_CHARACTERS_H
#define KSHIM_TRACES_CHARACTERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One character, or one byte that is not part of any. */
struct character {
    uint32_t code;
    size_t size;
    bool valid;
};

static inline struct character character_read(const char *text)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    struct character stray = {bytes[0], 1, bytes[0] < 0x80};
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
        return stray;
    size_t size = 2U + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    uint32_t code = bytes[0] & (0x7fU >> size);
    for (size_t i = 1; i < size; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return stray;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    if (code < smallest[size] || code > 0x10ffff || surrogate)
        return stray;
    return (struct character){code, size, true};
}

#endif
