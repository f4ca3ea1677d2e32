#include "traces/bytes.h"

#include <stdlib.h>
#include <string.h>

bool bytes_reserve(struct bytes *bytes, size_t more)
{
    if (bytes->data && bytes->capacity - bytes->size >= more)
        return true;
    size_t capacity = 2 * bytes->size + more + 64;
    uint8_t *data = realloc(bytes->data, capacity);
    if (!data) {
        bytes->failed = true;
        return false;
    }
    bytes->data = data;
    bytes->capacity = capacity;
    return true;
}

void bytes_put(struct bytes *bytes, const void *data, size_t size)
{
    if (!size || !bytes_reserve(bytes, size))
        return;
    memcpy(bytes->data + bytes->size, data, size);
    bytes->size += size;
}

void bytes_put_part(struct bytes *bytes, const struct bytes *part)
{
    bytes_put_varint(bytes, part->size);
    bytes_put(bytes, part->data, part->size);
    bytes->failed |= part->failed;
}

void bytes_free(struct bytes *bytes)
{
    free(bytes->data);
    *bytes = (struct bytes){0};
}

struct cursor cursor_take_part(struct cursor *cursor)
{
    uint64_t size = cursor_take_varint(cursor);
    if (size > cursor_left(cursor)) {
        cursor->failed = true;
        size = 0;
    }
    cursor->at += size;
    return (struct cursor){.at = cursor->at - size, .end = cursor->at};
}
