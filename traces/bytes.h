/* Varints and raw bytes, in and out of memory. A failure sticks, so callers check once at the end.
 */
#ifndef KSHIM_TRACES_BYTES_H
#define KSHIM_TRACES_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define VARINT_MAX_SIZE 10

/* Starts out zeroed. */
struct bytes {
    uint8_t *data;
    size_t size, capacity;
    bool failed; /* out of memory */
};

struct cursor {
    const uint8_t *at, *end;
    bool failed; /* a value ran past the end, or past 64 bits */
};

/* Makes room for `more` bytes beyond the size. */
bool bytes_reserve(struct bytes *bytes, size_t more);
void bytes_put(struct bytes *bytes, const void *data, size_t size);
/* Puts the size of `part`, then `part`, and takes over its failure. */
void bytes_put_part(struct bytes *bytes, const struct bytes *part);
void bytes_free(struct bytes *bytes);

static inline void bytes_put_varint(struct bytes *bytes, uint64_t value)
{
    if (bytes->capacity - bytes->size < VARINT_MAX_SIZE && !bytes_reserve(bytes, VARINT_MAX_SIZE))
        return;
    uint8_t *at = bytes->data + bytes->size;
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    bytes->size = (size_t)(at - bytes->data);
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

static inline uint64_t cursor_take_varint(struct cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; cursor->at < cursor->end; shift += 7) {
        uint8_t byte = *cursor->at++;
        if (shift == 63 && byte > 1)
            break;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->failed = true;
    return 0;
}

/* Takes a size, then that many bytes. The part is empty on failure. */
struct cursor cursor_take_part(struct cursor *cursor);

#endif
