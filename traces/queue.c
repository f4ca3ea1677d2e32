#include "traces/queue.h"

#include "traces/format.h"

#include <stdlib.h>
#include <sys/param.h>

/* The bytes that a record points to. They follow it in the chunk. */
static size_t record_tail_size(const struct trace_record *record)
{
    if (record->tag == TRACE_STRING)
        return (record->string.text ? strnlen(record->string.text, TRACE_MAX_TEXT) : 0) + 1;
    if (record->tag == TRACE_STACK)
        return MIN(record->stack.depth, TRACE_MAX_FRAMES) * sizeof(struct trace_frame);
    return 0;
}

static size_t entry_size(const struct layout *layout, size_t tail_size)
{
    const size_t alignment = _Alignof(struct trace_record);
    return (layout->size + tail_size + alignment - 1) / alignment * alignment;
}

static void entry_fill(char *entry, const struct trace_record *record, size_t size,
                       size_t tail_size)
{
    struct trace_record *copy = memcpy(entry, record, size);
    char *tail = entry + size;
    if (record->tag == TRACE_STRING) {
        memcpy(tail, record->string.text ? record->string.text : "", tail_size - 1);
        tail[tail_size - 1] = 0;
        copy->string.text = tail;
    } else if (record->tag == TRACE_STACK && tail_size) {
        copy->stack.frames = memcpy(tail, record->stack.frames, tail_size);
        copy->stack.depth = (uint32_t)(tail_size / sizeof(struct trace_frame));
    } else if (record->tag == TRACE_MODULE) {
        copy->module.build_id_size = MIN(record->module.build_id_size, TRACE_MAX_BUILD_ID);
    }
}

static bool queue_grow(struct queue *queue)
{
    struct chunk *chunk = queue->spare ? queue->spare : malloc(sizeof *chunk);
    if (!chunk)
        return false;
    queue->spare = NULL;
    chunk->next = NULL;
    chunk->size = 0;
    *(queue->last ? &queue->last->next : &queue->first) = chunk;
    queue->last = chunk;
    queue->length++;
    return true;
}

static bool queue_make_room(struct queue *queue, size_t size, size_t max_chunks)
{
    if (queue->last && CHUNK_BYTES - queue->last->size >= size)
        return queue->length <= max_chunks;
    return queue->length < max_chunks && queue_grow(queue);
}

bool queue_push(struct queue *queue, const struct trace_record *record)
{
    const struct layout *layout = layout_find(record->tag);
    if (!layout)
        return true;
    bool bulk = layout->section == SECTION_COLUMNS;
    size_t tail_size = record_tail_size(record);
    size_t size = entry_size(layout, tail_size);
    if (!queue_make_room(queue, size, bulk ? QUEUE_BULK_CHUNKS : QUEUE_MAX_CHUNKS)) {
        queue->dropped++;
        return bulk;
    }
    entry_fill(queue->last->data + queue->last->size, record, layout->size, tail_size);
    queue->last->size += size;
    return true;
}

struct chunk *queue_pop(struct queue *queue)
{
    struct chunk *chunk = queue->first;
    if (!chunk)
        return NULL;
    queue->first = chunk->next;
    if (!queue->first)
        queue->last = NULL;
    queue->length--;
    return chunk;
}

void queue_recycle(struct queue *queue, struct chunk *chunk)
{
    if (queue->spare)
        free(chunk);
    else
        queue->spare = chunk;
}

void queue_clear(struct queue *queue)
{
    while (queue->first)
        free(queue_pop(queue));
    free(queue->spare);
    queue->spare = NULL;
}

const struct trace_record *chunk_next(const struct chunk *chunk, size_t *offset)
{
    if (*offset >= chunk->size)
        return NULL;
    const struct trace_record *record = (const void *)(chunk->data + *offset);
    *offset += entry_size(layout_find(record->tag), record_tail_size(record));
    return record;
}
