#include "traces/decoder.h"

#include <stdio.h>
#include <sys/param.h>

static bool decoder_fail(struct decoder *decoder, const char *subject, const char *problem)
{
    snprintf(decoder->error, sizeof decoder->error, "%s %s", subject, problem);
    return false;
}

static uint64_t decoder_limit(const struct decoder *decoder, enum field_type type)
{
    switch (type) {
    case FIELD_32:
        return UINT32_MAX;
    case FIELD_BOOL:
        return 1;
    case FIELD_STRING:
        return decoder->strings;
    case FIELD_STACK:
        return decoder->stacks;
    default:
        return UINT64_MAX;
    }
}

static bool decoder_fail_range(struct decoder *decoder, const struct field *field)
{
    bool refers = field->type == FIELD_STRING || field->type == FIELD_STACK;
    return decoder_fail(decoder, field->name,
                        refers ? "refers to an id that is not defined" : "is out of range");
}

static bool decoder_take_text(struct decoder *decoder, struct cursor text)
{
    size_t size = cursor_left(&text);
    if (size > TRACE_MAX_TEXT)
        return decoder_fail(decoder, "a string", "is too long");
    if (memchr(text.at, 0, size))
        return decoder_fail(decoder, "a string", "holds a NUL byte");
    memcpy(decoder->text, text.at, size);
    decoder->text[size] = 0;
    decoder->record.string.text = decoder->text;
    return true;
}

static bool decoder_take_build_id(struct decoder *decoder, struct cursor id)
{
    struct trace_module *module = &decoder->record.module;
    if (cursor_left(&id) > TRACE_MAX_BUILD_ID)
        return decoder_fail(decoder, "a build id", "is too long");
    module->build_id_size = (uint32_t)cursor_left(&id);
    memcpy(module->build_id, id.at, module->build_id_size);
    return true;
}

static bool decoder_take_frames(struct decoder *decoder, struct cursor frames)
{
    struct trace_stack *stack = &decoder->record.stack;
    stack->frames = decoder->frames;
    while (cursor_left(&frames)) {
        uint64_t module = cursor_take_varint(&frames);
        uint64_t offset = cursor_take_varint(&frames);
        if (frames.failed)
            return decoder_fail(decoder, "a stack", "ends inside a frame");
        if (module > decoder->modules)
            return decoder_fail(decoder, "a stack", "refers to a module that is not defined");
        if (stack->depth == TRACE_MAX_FRAMES)
            return decoder_fail(decoder, "a stack", "is too deep");
        decoder->frames[stack->depth++] = (struct trace_frame){(trace_id)module, offset};
    }
    return true;
}

static bool decoder_take_number(struct decoder *decoder, const struct field *field,
                                struct cursor *payload)
{
    uint64_t value = cursor_left(payload) ? cursor_take_varint(payload) : 0;
    if (value > decoder_limit(decoder, field->type))
        return decoder_fail_range(decoder, field);
    field_store(&decoder->record, field, value);
    return true;
}

/* An older writer's record ends early, and what it lacks is empty. */
static struct cursor payload_take_part(struct cursor *payload)
{
    return cursor_left(payload) ? cursor_take_part(payload) : *payload;
}

static bool decoder_take_field(struct decoder *decoder, const struct field *field,
                               struct cursor *payload)
{
    switch (field->type) {
    case FIELD_TEXT:
        return decoder_take_text(decoder, payload_take_part(payload));
    case FIELD_BUILD_ID:
        return decoder_take_build_id(decoder, payload_take_part(payload));
    case FIELD_FRAMES:
        return decoder_take_frames(decoder, payload_take_part(payload));
    default:
        return decoder_take_number(decoder, field, payload);
    }
}

static bool decoder_define(struct decoder *decoder, const char *subject, trace_id id,
                           trace_id *count)
{
    if (id != (uint64_t)*count + 1)
        return decoder_fail(decoder, subject, "is out of sequence");
    *count = id;
    return true;
}

static bool decoder_take_record(struct decoder *decoder, const struct layout *layout,
                                struct cursor *payload)
{
    const struct trace_record *record = &decoder->record;
    for (const struct field *field = layout->fields; field < layout->fields + layout->field_count;
         field++) {
        if (!decoder_take_field(decoder, field, payload))
            return false;
        if (payload->failed)
            return decoder_fail(decoder, field->name, "runs past the end of its record");
    }
    if (record->tag == TRACE_STRING)
        return decoder_define(decoder, "string.id", record->string.id, &decoder->strings);
    if (record->tag == TRACE_MODULE)
        return decoder_define(decoder, "module.id", record->module.id, &decoder->modules);
    if (record->tag == TRACE_STACK)
        return decoder_define(decoder, "stack.id", record->stack.id, &decoder->stacks);
    return true;
}

static bool decoder_start_block(struct decoder *decoder, const struct layout *layout,
                                struct cursor *payload)
{
    uint64_t rows = cursor_take_varint(payload);
    if (payload->failed || rows > cursor_left(payload))
        return decoder_fail(decoder, layout->name, "block has a bad row count");
    decoder->column_count = 0;
    for (size_t i = 0; i < layout->field_count; i++) {
        const struct field *field = &layout->fields[i];
        struct cursor codes = payload_take_part(payload);
        if (payload->failed)
            return decoder_fail(decoder, field->name, "runs past the end of its block");
        if (cursor_left(&codes) &&
            !(decoder->record.tag == TRACE_LAUNCH && decoder->spared >> i & 1))
            decoder->columns[decoder->column_count++] = (struct coded_column){
                field, codes, decoder_limit(decoder, field->type), .values = decoder->values[i]};
        else
            memset(decoder->values[i], 0, MIN(rows, TRACE_BATCH_ROWS) * sizeof(uint64_t));
    }
    columns_link(decoder->columns, decoder->column_count);
    decoder->rows_left = rows;
    return true;
}

/* The rows before a bad one are still given. */
static void decoder_decode_rows(struct decoder *decoder)
{
    struct column_fault fault = {0};
    decoder->row = 0;
    decoder->row_count = columns_decode(decoder->columns, decoder->column_count,
                                        MIN(decoder->rows_left, TRACE_BATCH_ROWS), &fault);
    decoder->rows_left -= decoder->row_count;
    if (fault.field && fault.ran_out)
        decoder_fail(decoder, fault.field->name, "has fewer values than its block has rows");
    else if (fault.field)
        decoder_fail_range(decoder, fault.field);
}

static const struct trace_record *decoder_give_row(struct decoder *decoder)
{
    const struct coded_column *end = decoder->columns + decoder->column_count;
    for (const struct coded_column *column = decoder->columns; column < end; column++)
        field_store(&decoder->record, column->field, column->values[decoder->row]);
    decoder->row++;
    return &decoder->record;
}

struct trace_rows decoder_take_rows(struct decoder *decoder, size_t most)
{
    size_t first = decoder->row - 1, count = MIN(decoder->row_count - first, most);
    decoder->row = first + count;
    return (struct trace_rows){decoder->record.tag, first, count, decoder->values};
}

const uint64_t *trace_rows_column(const struct trace_rows *rows, size_t field)
{
    const struct field *fields = layout_find(rows->tag)->fields;
    size_t i = 0;
    while (fields[i].offset != field)
        i++;
    return &rows->values[i][rows->first];
}

const struct trace_record *decoder_next(struct decoder *decoder)
{
    if (decoder->row < decoder->row_count)
        return decoder_give_row(decoder);
    if (decoder->error[0])
        return NULL;
    while (!decoder->rows_left) {
        if (!cursor_left(&decoder->content))
            return NULL;
        uint64_t tag = cursor_take_varint(&decoder->content);
        struct cursor payload = cursor_take_part(&decoder->content);
        if (decoder->content.failed) {
            decoder_fail(decoder, "a record", "runs past the end of its frame");
            return NULL;
        }
        const struct layout *layout = layout_find(tag);
        if (!layout)
            continue;
        memset(&decoder->record, 0, sizeof decoder->record);
        decoder->record.tag = (enum trace_tag)tag;
        if (layout->section != SECTION_COLUMNS)
            return decoder_take_record(decoder, layout, &payload) ? &decoder->record : NULL;
        if (!decoder_start_block(decoder, layout, &payload))
            return NULL;
    }
    decoder_decode_rows(decoder);
    return decoder->row_count ? decoder_give_row(decoder) : NULL;
}
