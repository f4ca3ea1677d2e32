/* Records that wait for the writer's thread. They are plain copies, so adding one costs the program
 * little more than a memcpy. The caller does the locking. */
#ifndef KSHIM_TRACES_QUEUE_H
#define KSHIM_TRACES_QUEUE_H

#include "traces/records.h"

/* A chunk becomes one frame. */
#define CHUNK_BYTES (2U << 20)

struct chunk {
    struct chunk *next;
    size_t size;
    _Alignas(struct trace_record) char data[CHUNK_BYTES];
};

/* Starts out zeroed, but for `max_length`. The last quarter of that is kept for records that cannot
 * be dropped, because others refer to them or a verdict rests on them. */
struct queue {
    size_t max_length;
    struct chunk *first, *last, *spare;
    size_t length;
    struct trace_drops drops;
};

/* The bytes that a record points to, cut to the limits of records.h. */
size_t record_tail_size(const struct trace_record *record);

/* Copies a record, cut likewise, or counts it as dropped. Returns false if there is no room for one
 * that cannot be dropped. It makes a system call only when the queue grows. */
bool queue_push(struct queue *queue, const struct trace_record *record);

/* Takes the oldest chunk, or null. */
struct chunk *queue_pop(struct queue *queue);
/* Takes one back. False if it has no use for it: the caller then frees it, with no lock held. */
bool queue_recycle(struct queue *queue, struct chunk *chunk);
void queue_clear(struct queue *queue);

void chunk_free(struct chunk *chunk);

/* Gives the record at `*offset`, which starts at 0, and moves past it. Null after the last. */
const struct trace_record *chunk_next(const struct chunk *chunk, size_t *offset);

#endif
