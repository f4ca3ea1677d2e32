#include "traces/encoder.h"

#include "traces/format.h"

#include <stdlib.h>
#include <zstd.h>

#define COMPRESSION_LEVEL 3

struct column {
    struct bytes codes;
    bool used; /* some value is not zero */
};

/* The records of one tag in the frame being built. */
struct block {
    uint64_t rows;
    struct trace_record latest;
    struct column columns[TRACE_MAX_COLUMNS];
};

struct encoder {
    ZSTD_CCtx *zstd;
    struct bytes content; /* holds the definitions until the frame is sealed */
    struct block blocks[TRACE_TAG_LIMIT];
    struct bytes summaries;
    struct bytes payload, frames, frame;
};

struct encoder *encoder_create(void)
{
    struct encoder *encoder = calloc(1, sizeof *encoder);
    if (!encoder)
        return NULL;
    encoder->zstd = ZSTD_createCCtx();
    if (encoder->zstd)
        return encoder;
    free(encoder);
    return NULL;
}

void encoder_free(struct encoder *encoder)
{
    if (!encoder)
        return;
    for (size_t tag = 0; tag < TRACE_TAG_LIMIT; tag++)
        for (size_t i = 0; i < TRACE_MAX_COLUMNS; i++)
            bytes_free(&encoder->blocks[tag].columns[i].codes);
    bytes_free(&encoder->content);
    bytes_free(&encoder->summaries);
    bytes_free(&encoder->payload);
    bytes_free(&encoder->frames);
    bytes_free(&encoder->frame);
    ZSTD_freeCCtx(encoder->zstd);
    free(encoder);
}

static void blob_put(struct bytes *out, const void *data, size_t size)
{
    bytes_put_varint(out, size);
    bytes_put(out, data, size);
}

static void encoder_put_frames(struct encoder *encoder, const struct trace_stack *stack)
{
    encoder->frames.size = 0;
    for (uint32_t i = 0; i < stack->depth; i++) {
        bytes_put_varint(&encoder->frames, stack->frames[i].module);
        bytes_put_varint(&encoder->frames, stack->frames[i].offset);
    }
    bytes_put_part(&encoder->payload, &encoder->frames);
}

static void encoder_put_field(struct encoder *encoder, const struct field *field,
                              const struct trace_record *record)
{
    struct bytes *out = &encoder->payload;
    if (field->type == FIELD_TEXT)
        blob_put(out, record->string.text, strlen(record->string.text));
    else if (field->type == FIELD_BUILD_ID)
        blob_put(out, record->module.build_id, record->module.build_id_size);
    else if (field->type == FIELD_FRAMES)
        encoder_put_frames(encoder, &record->stack);
    else
        bytes_put_varint(out, field_load(record, field->type, field->offset));
}

static void encoder_move_payload(struct encoder *encoder, uint64_t tag, struct bytes *out)
{
    bytes_put_varint(out, tag);
    bytes_put_part(out, &encoder->payload);
    encoder->payload.size = 0;
}

static void block_add(struct block *block, const struct layout *layout,
                      const struct trace_record *record)
{
    for (size_t i = 0; i < layout->field_count; i++) {
        const struct field *field = &layout->fields[i];
        struct column *column = &block->columns[i];
        uint64_t value = field_load(record, field->type, field->offset);
        uint64_t base = field_load(&block->latest, field->type, field->base);
        bytes_put_varint(&column->codes,
                         field->sparse ? sparse_encode(value, base) : delta_encode(value, base));
        column->used |= value != 0;
        if (value || !field->sparse)
            field_store(&block->latest, field, value);
    }
    block->rows++;
}

void encoder_add(struct encoder *encoder, const struct trace_record *record)
{
    const struct layout *layout = layout_find(record->tag);
    if (layout->section == SECTION_COLUMNS) {
        block_add(&encoder->blocks[record->tag], layout, record);
        return;
    }
    for (size_t i = 0; i < layout->field_count; i++)
        encoder_put_field(encoder, &layout->fields[i], record);
    bool defines = layout->section == SECTION_DEFINITIONS;
    encoder_move_payload(encoder, record->tag, defines ? &encoder->content : &encoder->summaries);
}

static void encoder_move_block(struct encoder *encoder, uint64_t tag)
{
    struct block *block = &encoder->blocks[tag];
    bytes_put_varint(&encoder->payload, block->rows);
    for (size_t i = 0; i < layout_find(tag)->field_count; i++) {
        struct column *column = &block->columns[i];
        /* The first column always stays, so that a block's size bounds its rows. */
        if (i && !column->used)
            column->codes.size = 0;
        bytes_put_part(&encoder->payload, &column->codes);
        column->codes.size = 0;
        column->used = false;
    }
    block->rows = 0;
    memset(&block->latest, 0, sizeof block->latest);
    encoder_move_payload(encoder, tag, &encoder->content);
}

static bool encoder_compress(struct encoder *encoder)
{
    struct bytes *frame = &encoder->frame;
    struct frame_header header;
    size_t bound = ZSTD_compressBound(encoder->content.size);
    frame->size = 0;
    if (!bytes_reserve(frame, sizeof header + bound))
        return false;
    uint8_t *body = frame->data + sizeof header;
    size_t size = ZSTD_compressCCtx(encoder->zstd, body, bound, encoder->content.data,
                                    encoder->content.size, COMPRESSION_LEVEL);
    if (ZSTD_isError(size))
        return false;
    header = frame_header_make(body, (uint32_t)size);
    memcpy(frame->data, &header, sizeof header);
    frame->size = sizeof header + size;
    return true;
}

const struct bytes *encoder_seal(struct encoder *encoder)
{
    for (uint64_t tag = 0; tag < TRACE_TAG_LIMIT; tag++)
        if (encoder->blocks[tag].rows)
            encoder_move_block(encoder, tag);
    bytes_put(&encoder->content, encoder->summaries.data, encoder->summaries.size);
    bool made = !encoder->content.failed && !encoder->summaries.failed && encoder_compress(encoder);
    encoder->content.size = encoder->summaries.size = 0;
    return made ? &encoder->frame : NULL;
}
