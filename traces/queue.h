/* Records that wait for the writer's thread. They are plain copies, so adding one costs the program
 * little more than a memcpy. The caller does the locking. */
#ifndef KSHIM_TRACES_QUEUE_H
#define KSHIM_TRACES_QUEUE_H

#include "traces/records.h"

/* A chunk becomes one frame. */
#define CHUNK_BYTES (2U << 20)
/* 96 MiB, or about 700,000 launches with their times. Beyond it, those are dropped. */
#define QUEUE_BULK_CHUNKS 48
/* The rest is kept for records that cannot be dropped, because others refer to them. */
#define QUEUE_MAX_CHUNKS 64

struct chunk {
    struct chunk *next;
    size_t size;
    _Alignas(struct trace_record) char data[CHUNK_BYTES];
};

/* Starts out zeroed. */
struct queue {
    struct chunk *first, *last, *spare;
    size_t length;
    uint64_t dropped;
};

/* Copies a record, cut to the limits of records.h, or counts it as dropped. Returns false if there
 * is no room for one that cannot be dropped. */
bool queue_push(struct queue *queue, const struct trace_record *record);

/* Takes the oldest chunk, or null. Hand it back with queue_recycle. */
struct chunk *queue_pop(struct queue *queue);
void queue_recycle(struct queue *queue, struct chunk *chunk);
void queue_clear(struct queue *queue);

/* Gives the record at `*offset`, which starts at 0, and moves past it. Null after the last. */
const struct trace_record *chunk_next(const struct chunk *chunk, size_t *offset);

#endif
