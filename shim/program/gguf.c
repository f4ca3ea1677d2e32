/* GGUF versions 2 and 3, little-endian: counts, key-value pairs, the table of tensors, and then
 * their data from the next aligned offset. */
#include "shim/program/checkpoint.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define DEFAULT_ALIGNMENT 32
#define MAX_PAIRS 65536
#define MAX_DIMENSIONS 4
#define MAX_NAME_BYTES 128
#define LEAST_ENTRY_BYTES 24

enum value_type {
    VALUE_UINT32 = 4,
    VALUE_STRING = 8,
    VALUE_ARRAY = 9,
};

enum tensor_type {
    TENSOR_F32 = 0,
    TENSOR_F16 = 1,
    TENSOR_BF16 = 30,
};

struct entry {
    char name[MAX_NAME_BYTES];
    uint64_t elements, offset, type;
    unsigned rank;
};

/* After a fault, every read gives zeros. */
struct cursor {
    const struct checkpoint_file *file;
    const char *fault;
    uint64_t at, buffer_at, buffered;
    uint8_t buffer[1 << 16];
};

static void cursor_fail(struct cursor *cursor, const char *fault)
{
    if (!cursor->fault)
        cursor->fault = fault;
}

static void cursor_skip(struct cursor *cursor, uint64_t count, uint64_t size)
{
    if (count > (cursor->file->bytes - cursor->at) / size)
        cursor_fail(cursor, "its header is cut short");
    else if (cursor->at + count * size > CHECKPOINT_MAX_HEADER_BYTES)
        cursor_fail(cursor, CHECKPOINT_LONG_HEADER);
    else
        cursor->at += count * size;
}

static void cursor_take(struct cursor *cursor, void *out, size_t size)
{
    uint64_t at = cursor->at;
    cursor_skip(cursor, size, 1);
    if (!cursor->fault && at + size > cursor->buffer_at + cursor->buffered) {
        ssize_t got =
            pread(cursor->file->descriptor, cursor->buffer, sizeof cursor->buffer, (off_t)at);
        cursor->buffer_at = at;
        cursor->buffered = (uint64_t)MAX(got, 0);
        if (cursor->buffered < size)
            cursor_fail(cursor, "its header cannot be read");
    }
    if (cursor->fault)
        memset(out, 0, size);
    else
        memcpy(out, cursor->buffer + (at - cursor->buffer_at), size);
}

static uint64_t cursor_number(struct cursor *cursor, size_t size)
{
    uint64_t number = 0;
    cursor_take(cursor, &number, size);
    return number;
}

/* What does not fit is passed over. */
static void cursor_text(struct cursor *cursor, char text[MAX_NAME_BYTES])
{
    uint64_t length = cursor_number(cursor, 8), kept = MIN(length, MAX_NAME_BYTES - 1);
    cursor_take(cursor, text, kept);
    text[kept] = '\0';
    cursor_skip(cursor, length - kept, 1);
}

static void value_skip(struct cursor *cursor, uint64_t type)
{
    static const uint8_t sizes[] = {1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
    uint64_t count = 1;
    if (type == VALUE_ARRAY) {
        type = cursor_number(cursor, 4);
        count = cursor_number(cursor, 8);
    }
    if (type == VALUE_STRING)
        for (uint64_t i = 0; i < count && !cursor->fault; i++)
            cursor_skip(cursor, cursor_number(cursor, 8), 1);
    else if (type < COUNT(sizes) && sizes[type])
        cursor_skip(cursor, count, sizes[type]);
    else if (type == VALUE_ARRAY)
        cursor_fail(cursor, "its header is nested too deeply");
    else
        cursor_fail(cursor, "its header has a value of an unknown type");
}

/* Returns the alignment of the data. */
static uint64_t pairs_read(struct cursor *cursor, uint64_t count)
{
    uint64_t alignment = DEFAULT_ALIGNMENT;
    if (count > MAX_PAIRS)
        cursor_fail(cursor, "its header has more than 65,536 keys");
    for (uint64_t i = 0; i < count && !cursor->fault; i++) {
        char key[MAX_NAME_BYTES];
        cursor_text(cursor, key);
        uint64_t type = cursor_number(cursor, 4);
        if (type == VALUE_UINT32 && strcmp(key, "general.alignment") == 0)
            alignment = cursor_number(cursor, 4);
        else
            value_skip(cursor, type);
    }
    if (!alignment || !powerof2(alignment))
        cursor_fail(cursor, "its alignment is not a power of two");
    return MAX(alignment, 1);
}

static void entry_read(struct cursor *cursor, struct entry *entry)
{
    cursor_text(cursor, entry->name);
    uint64_t dimensions = cursor_number(cursor, 4);
    if (dimensions > MAX_DIMENSIONS)
        cursor_fail(cursor, "a tensor has more than four dimensions");
    entry->elements = 1;
    for (uint64_t i = 0; i < dimensions && !cursor->fault; i++) {
        uint64_t length = cursor_number(cursor, 8);
        entry->rank += length > 1;
        if (__builtin_mul_overflow(entry->elements, length, &entry->elements) ||
            entry->elements > UINT64_MAX / sizeof(float))
            cursor_fail(cursor, "a tensor is impossibly large");
    }
    entry->type = cursor_number(cursor, 4);
    entry->offset = cursor_number(cursor, 8);
}

/* New block types appear often, so a quantized tensor is taken to last until `end`. */
static const char *entry_give(const struct checkpoint_file *file, const struct entry *entry,
                              uint64_t data_start, uint64_t end)
{
    struct checkpoint_tensor tensor = {entry->name, "quantized", entry->elements,
                                       end - entry->offset, .is_matrix = entry->rank > 1};
    if (entry->type == TENSOR_F32 || entry->type == TENSOR_F16 || entry->type == TENSOR_BF16) {
        tensor.type = entry->type == TENSOR_F32   ? "F32"
                      : entry->type == TENSOR_F16 ? "F16"
                                                  : "BF16";
        tensor.bytes = entry->elements * (entry->type == TENSOR_F32 ? 4 : 2);
    }
    return checkpoint_give(file, &tensor, data_start, entry->offset);
}

static int entry_compare(const void *one, const void *other)
{
    uint64_t a = ((const struct entry *)one)->offset, b = ((const struct entry *)other)->offset;
    return (a > b) - (a < b);
}

static const char *entries_read(struct cursor *cursor, uint64_t count, uint64_t alignment)
{
    const struct checkpoint_file *file = cursor->file;
    if (count > CHECKPOINT_MAX_TENSORS)
        return CHECKPOINT_MANY_TENSORS;
    if (count > file->bytes / LEAST_ENTRY_BYTES)
        return "it claims more tensors than it can hold";
    struct entry *entries = calloc(count + 1, sizeof *entries);
    if (!entries)
        return "out of memory";
    for (uint64_t i = 0; i < count && !cursor->fault; i++)
        entry_read(cursor, &entries[i]);
    if (!cursor->fault)
        qsort(entries, count, sizeof *entries, entry_compare);
    uint64_t data_start = roundup(cursor->at, alignment);
    entries[count].offset = file->bytes - MIN(data_start, file->bytes);
    const char *fault = cursor->fault;
    for (uint64_t i = 0; i < count && !fault; i++)
        fault = entry_give(file, &entries[i], data_start, entries[i + 1].offset);
    free(entries);
    return fault;
}

const char *gguf_read(const struct checkpoint_file *file)
{
    struct cursor *cursor = calloc(1, sizeof *cursor);
    if (!cursor)
        return "out of memory";
    cursor->file = file;
    cursor_skip(cursor, 4, 1);
    uint64_t version = cursor_number(cursor, 4);
    if (version != 2 && version != 3)
        cursor_fail(cursor, "only little-endian GGUF of version 2 or 3 can be read");
    uint64_t tensors = cursor_number(cursor, 8);
    uint64_t alignment = pairs_read(cursor, cursor_number(cursor, 8));
    const char *fault = cursor->fault ? cursor->fault : entries_read(cursor, tensors, alignment);
    free(cursor);
    return fault;
}
