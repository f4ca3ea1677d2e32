#include "traces/queue.h"

#include "traces/format.h"

#include <sys/mman.h>
#include <sys/param.h>

size_t record_tail_size(const struct trace_record *record)
{
    if (record->tag == TRACE_STRING)
        return (record->string.text ? strnlen(record->string.text, TRACE_MAX_TEXT) : 0) + 1;
    if (record->tag == TRACE_STACK)
        return MIN(record->stack.depth, TRACE_MAX_FRAMES) * sizeof(struct trace_frame);
    return 0;
}

/* The tail follows the record. */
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

/* Not from malloc, which after a backlog would keep the memory, and serve the program otherwise. */
static struct chunk *chunk_create(void)
{
    void *memory = mmap(NULL, sizeof(struct chunk), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

void chunk_free(struct chunk *chunk)
{
    if (chunk)
        munmap(chunk, sizeof *chunk);
}

static bool queue_grow(struct queue *queue)
{
    struct chunk *chunk = queue->spare ? queue->spare : chunk_create();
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

static bool record_is_bulk(const struct trace_record *record, const struct layout *layout)
{
    if (record->tag == TRACE_STEP)
        return record->step.index && !record->step.examined && !record->step.last;
    return layout->section == SECTION_COLUMNS;
}

static void drops_count(struct trace_drops *drops, const struct trace_record *record)
{
    drops->records++;
    drops->launches += record->tag == TRACE_LAUNCH;
    drops->kernels += record->tag == TRACE_LAUNCH && record->launch.kind == TRACE_KERNEL;
    drops->times += record->tag == TRACE_TIME;
    drops->steps += record->tag == TRACE_STEP;
}

bool queue_push(struct queue *queue, const struct trace_record *record)
{
    const struct layout *layout = layout_find(record->tag);
    if (!layout)
        return true;
    bool bulk = record_is_bulk(record, layout);
    size_t tail_size = record_tail_size(record);
    size_t size = entry_size(layout, tail_size);
    if (!queue_make_room(queue, size, bulk ? queue->max_length * 3 / 4 : queue->max_length)) {
        drops_count(&queue->drops, record);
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

bool queue_recycle(struct queue *queue, struct chunk *chunk)
{
    if (queue->spare)
        return false;
    queue->spare = chunk;
    return true;
}

void queue_clear(struct queue *queue)
{
    while (queue->first)
        chunk_free(queue_pop(queue));
    chunk_free(queue->spare);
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
