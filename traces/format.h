/* What the encoder and the decoder must agree on. docs/trace-format.md says the same in words. */
#ifndef KSHIM_TRACES_FORMAT_H
#define KSHIM_TRACES_FORMAT_H

#include "traces/records.h"

#include <string.h>

#define TRACE_MAGIC "\x89KSHIM\r\n"
#define TRACE_MAGIC_SIZE 8
#define TRACE_VERSION 1
#define TRACE_MAX_FRAME_BYTES (16U << 20) /* both compressed and not */
#define TRACE_MAX_COLUMNS 24

/* The numbers in both headers are little-endian. */
struct file_header {
    uint8_t magic[TRACE_MAGIC_SIZE];
    uint32_t version;
};

/* The header has a checksum of its own, or a damaged size would pass for a cut file. */
struct frame_header {
    uint32_t size;
    uint32_t body_checksum;
    uint32_t header_checksum;
};

enum field_type {
    FIELD_64, /* an integer, or the bits of a double */
    FIELD_32,
    FIELD_BOOL,
    FIELD_STRING, /* the id of one */
    FIELD_STACK,  /* likewise */
    FIELD_TEXT,
    FIELD_BUILD_ID,
    FIELD_FRAMES,
};

struct field {
    const char *name;
    enum field_type type;
    uint16_t offset; /* in struct trace_record */
    uint16_t base;   /* a column holds differences from the latest value of the field here */
    bool sparse;     /* zeros in the column leave the base as it was */
    bool running;    /* a running total, which each file of a trace starts from 0 */
};

/* The parts of a frame, in order. */
enum section {
    SECTION_DEFINITIONS,
    SECTION_COLUMNS,
    SECTION_SUMMARIES,
};

struct layout {
    const char *name;
    enum section section;
    size_t size; /* the leading bytes of struct trace_record that the tag uses */
    const struct field *fields;
    size_t field_count;
};

/* Null for a tag that this release does not know. */
const struct layout *layout_find(uint64_t tag);

struct file_header file_header_make(void);
struct frame_header frame_header_make(const void *body, uint32_t size);
bool frame_header_is_intact(const struct frame_header *header);
bool frame_body_is_intact(const struct frame_header *header, const void *body);

static inline uint64_t field_load(const struct trace_record *record, enum field_type type,
                                  size_t offset)
{
    const char *at = (const char *)record + offset;
    uint64_t wide;
    if (type == FIELD_BOOL)
        return *(const bool *)at;
    if (type != FIELD_64)
        return *(const uint32_t *)at;
    memcpy(&wide, at, sizeof wide);
    return wide;
}

static inline void field_store(struct trace_record *record, const struct field *field,
                               uint64_t value)
{
    char *at = (char *)record + field->offset;
    if (field->type == FIELD_64)
        memcpy(at, &value, sizeof value);
    else if (field->type == FIELD_BOOL)
        *(bool *)at = value;
    else
        *(uint32_t *)at = (uint32_t)value;
}

/* Zigzag: differences of 0, -1, 1, -2... become 0, 1, 2, 3... */
static inline uint64_t delta_encode(uint64_t value, uint64_t base)
{
    uint64_t difference = value - base;
    return (difference << 1) ^ (0 - (difference >> 63));
}

static inline uint64_t delta_decode(uint64_t code, uint64_t base)
{
    return base + ((code >> 1) ^ (0 - (code & 1)));
}

/* The value 0 takes the code 0, and the codes below its own move up by one to make room. */
static inline uint64_t sparse_encode(uint64_t value, uint64_t base)
{
    uint64_t code = delta_encode(value, base);
    return value ? code + (code < delta_encode(0, base)) : 0;
}

static inline uint64_t sparse_decode(uint64_t code, uint64_t base)
{
    return code ? delta_decode(code - (code <= delta_encode(0, base)), base) : 0;
}

#endif
