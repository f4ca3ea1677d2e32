#include "traces/carry.h"

#include "traces/encoder.h"
#include "traces/format.h"
#include "traces/queue.h"

#include <stdlib.h>

/* Definitions are kept compressed, in frames of about this much. */
#define PENDING_BYTES (256U << 10)

struct total {
    struct trace_record latest, at_start; /* of the current file */
};

struct carry {
    struct encoder *encoder;
    size_t pending_bytes;
    struct bytes frames;
    size_t lasting_bytes; /* of those; the rest are for one file only */
    struct bytes totals;  /* an array of struct total */
    struct trace_record process, rebased;
};

struct carry *carry_create(void)
{
    struct carry *carry = calloc(1, sizeof *carry);
    if (carry && (carry->encoder = encoder_create()))
        return carry;
    free(carry);
    return NULL;
}

void carry_free(struct carry *carry)
{
    if (!carry)
        return;
    encoder_free(carry->encoder);
    bytes_free(&carry->frames);
    bytes_free(&carry->totals);
    free(carry);
}

/* Whether it is written once, and holds for all that follows. */
static bool tag_lasts(enum trace_tag tag)
{
    switch (tag) {
    case TRACE_NOTE:
    case TRACE_CALIBRATION:
    case TRACE_CEILING:
    case TRACE_CANDIDATE:
    case TRACE_OPERAND:
        return true;
    case TRACE_SPAN: /* it is of one step's launches */
        return false;
    default:
        return layout_find(tag)->section == SECTION_DEFINITIONS;
    }
}

static bool tag_has_totals(enum trace_tag tag)
{
    return tag == TRACE_TOTALS || tag == TRACE_COST || tag == TRACE_WHAT_IF || tag == TRACE_DROPS;
}

static void carry_seal(struct carry *carry)
{
    const struct bytes *frame = encoder_seal(carry->encoder);
    carry->frames.size = carry->lasting_bytes;
    if (frame)
        bytes_put(&carry->frames, frame->data, frame->size);
    else
        carry->frames.failed = true;
}

static void carry_pack(struct carry *carry)
{
    carry_seal(carry);
    carry->lasting_bytes = carry->frames.size;
    carry->pending_bytes = 0;
}

static struct total *carry_totals(const struct carry *carry, size_t *count)
{
    *count = carry->totals.size / sizeof(struct total);
    return (void *)carry->totals.data;
}

/* Null if memory ran out. */
static struct total *carry_find_total(struct carry *carry, const struct trace_record *record)
{
    size_t count;
    struct total *totals = carry_totals(carry, &count);
    for (size_t i = 0; i < count; i++) {
        const struct trace_record *known = &totals[i].latest;
        if (known->tag == record->tag &&
            (known->tag != TRACE_WHAT_IF || known->what_if.index == record->what_if.index))
            return &totals[i];
    }
    bytes_put(&carry->totals, &(struct total){0}, sizeof(struct total));
    totals = carry_totals(carry, &count);
    return carry->totals.failed ? NULL : &totals[count - 1];
}

static const struct trace_record *carry_rebase(struct carry *carry, const struct total *total)
{
    const struct layout *layout = layout_find(total->latest.tag);
    carry->rebased = total->latest;
    for (size_t i = 0; i < layout->field_count; i++) {
        const struct field *field = &layout->fields[i];
        uint64_t value = field_load(&total->latest, field->type, field->offset);
        uint64_t before = field_load(&total->at_start, field->type, field->offset);
        if (field->running)
            field_store(&carry->rebased, field, value > before ? value - before : 0);
    }
    return &carry->rebased;
}

const struct trace_record *carry_pass(struct carry *carry, const struct trace_record *record)
{
    size_t size = layout_find(record->tag)->size;
    struct total *total = tag_has_totals(record->tag) ? carry_find_total(carry, record) : NULL;
    if (total) {
        memcpy(&total->latest, record, size);
        return carry_rebase(carry, total);
    }
    if (record->tag == TRACE_PROCESS) {
        memcpy(&carry->process, record, size);
    } else if (tag_lasts(record->tag)) {
        encoder_add(carry->encoder, record);
        carry->pending_bytes += size + record_tail_size(record);
        if (carry->pending_bytes >= PENDING_BYTES)
            carry_pack(carry);
    }
    return record;
}

const struct bytes *carry_over(struct carry *carry, uint32_t part)
{
    if (carry->pending_bytes)
        carry_pack(carry);
    carry->process.process.part = part;
    if (carry->process.tag == TRACE_PROCESS)
        encoder_add(carry->encoder, &carry->process);
    size_t count;
    struct total *totals = carry_totals(carry, &count);
    for (size_t i = 0; i < count; i++) {
        totals[i].at_start = totals[i].latest;
        encoder_add(carry->encoder, carry_rebase(carry, &totals[i]));
    }
    carry_seal(carry);
    return carry->frames.failed || carry->totals.failed ? NULL : &carry->frames;
}
