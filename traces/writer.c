#include "traces/writer.h"

#include "traces/carry.h"
#include "traces/encoder.h"
#include "traces/parts.h"
#include "traces/queue.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#define FLUSH_PERIOD_NS 200000000L
#define NS_PER_SECOND 1000000000L
#define PATIENCE_SECONDS 5
#define DEFAULT_QUEUE_BYTES (128U << 20)

struct trace_writer {
    struct trace_writer_options options;
    pthread_t thread;
    bool joinable;
    atomic_bool failed;
    _Atomic uint64_t chunks_done;

    /* The thread's own. */
    struct parts parts;
    struct encoder *encoder;
    struct carry *carry; /* null if there is only ever one file */
    uint64_t dropped, dropped_in_earlier_files;

    pthread_mutex_t lock; /* guards what follows, and is never held over a write */
    pthread_cond_t wake;
    struct queue queue;
    bool overflowed; /* a record was lost that cannot be dropped */
    bool stopping;   /* the thread has been asked to end the trace */
    bool closed;     /* no more records are taken */
};

static void writer_check(struct trace_writer *writer, int error)
{
    if (error && !atomic_exchange(&writer->failed, true) && writer->options.failed)
        writer->options.failed(writer->parts.file.path, error);
}

static void writer_write_frame(struct trace_writer *writer)
{
    if (writer->failed)
        return;
    const struct bytes *frame = encoder_seal(writer->encoder);
    writer_check(writer, frame ? parts_append(&writer->parts, frame) : ENOMEM);
}

static void writer_end_file(struct trace_writer *writer, bool continued)
{
    struct trace_end end = {writer->dropped - writer->dropped_in_earlier_files, continued};
    encoder_add(writer->encoder, &(struct trace_record){.tag = TRACE_END, .end = end});
    writer_write_frame(writer);
    writer->dropped_in_earlier_files = writer->dropped;
}

/* A file is ended before the next exists, so whoever sees that one may take this one away. */
static void writer_rotate(struct trace_writer *writer)
{
    writer_end_file(writer, true);
    if (writer->failed)
        return;
    const struct bytes *frames = carry_over(writer->carry, writer->parts.number + 1);
    writer_check(writer, frames ? parts_begin_next(&writer->parts, frames) : ENOMEM);
}

static void writer_take(struct trace_writer *writer, const struct trace_record *record)
{
    if (!writer->failed)
        encoder_add(writer->encoder, writer->carry ? carry_pass(writer->carry, record) : record);
    if (writer->options.see)
        writer->options.see(record);
}

static void writer_take_drops(struct trace_writer *writer, const struct trace_drops *drops)
{
    if (drops->records != writer->dropped)
        writer_take(writer, &(struct trace_record){.tag = TRACE_DROPS, .drops = *drops});
    writer->dropped = drops->records;
}

static void writer_write_chunk(struct trace_writer *writer, const struct chunk *chunk,
                               const struct trace_drops *drops)
{
    if (!writer->failed && parts_next_is_due(&writer->parts))
        writer_rotate(writer);
    size_t offset = 0;
    for (const struct trace_record *record; (record = chunk_next(chunk, &offset));)
        writer_take(writer, record);
    writer_take_drops(writer, drops);
    writer_write_frame(writer);
    writer->chunks_done++;
}

/* Writes the oldest chunks. Called, and returns, with the lock held. */
static void writer_drain(struct trace_writer *writer, size_t count)
{
    for (; count; count--) {
        struct chunk *chunk = queue_pop(&writer->queue);
        struct trace_drops drops = writer->queue.drops;
        int error = writer->overflowed ? ENOBUFS : 0;
        pthread_mutex_unlock(&writer->lock);
        writer_check(writer, error);
        writer_write_chunk(writer, chunk, &drops);
        pthread_mutex_lock(&writer->lock);
        if (queue_recycle(&writer->queue, chunk))
            continue;
        pthread_mutex_unlock(&writer->lock);
        chunk_free(chunk);
        pthread_mutex_lock(&writer->lock);
    }
}

static struct timespec deadline_make(void)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_nsec += FLUSH_PERIOD_NS;
    deadline.tv_sec += deadline.tv_nsec / NS_PER_SECOND;
    deadline.tv_nsec %= NS_PER_SECOND;
    return deadline;
}

static bool deadline_has_passed(const struct timespec *deadline)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec != deadline->tv_sec ? now.tv_sec > deadline->tv_sec
                                          : now.tv_nsec >= deadline->tv_nsec;
}

static void writer_call(struct trace_writer *writer, void (*callback)(void))
{
    if (!callback)
        return;
    pthread_mutex_unlock(&writer->lock);
    callback();
    pthread_mutex_lock(&writer->lock);
}

/* A full chunk is written at once, and the one being filled when the period is up. */
static void writer_serve(struct trace_writer *writer)
{
    struct timespec deadline = deadline_make();
    while (!writer->stopping) {
        if (deadline_has_passed(&deadline)) {
            writer_call(writer, writer->options.tick);
            deadline = deadline_make();
            writer_drain(writer, writer->queue.length);
            writer_call(writer, writer->options.flushed);
        } else if (writer->queue.length > 1) {
            writer_drain(writer, 1);
        } else {
            pthread_cond_timedwait(&writer->wake, &writer->lock, &deadline);
        }
    }
}

static void *writer_run(void *argument)
{
    struct trace_writer *writer = argument;
    pthread_setname_np(pthread_self(), "kshim-writer");
    pthread_mutex_lock(&writer->lock);
    writer_serve(writer);
    writer->closed = true;
    writer_drain(writer, writer->queue.length);
    pthread_mutex_unlock(&writer->lock);

    queue_clear(&writer->queue);
    writer_check(writer, writer->overflowed ? ENOBUFS : 0);
    writer_take_drops(writer, &writer->queue.drops);
    writer_end_file(writer, false);
    parts_close(&writer->parts);
    return NULL;
}

static struct trace_writer *writer_create(const struct trace_writer_options *options)
{
    struct trace_writer *writer = calloc(1, sizeof *writer);
    if (!writer)
        return NULL;
    if (options)
        writer->options = *options;
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&writer->wake, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&writer->lock, NULL);
    size_t bytes = writer->options.queue_bytes ? writer->options.queue_bytes : DEFAULT_QUEUE_BYTES;
    writer->queue.max_length = bytes / CHUNK_BYTES - 1; /* and one is being written */
    writer->parts.rotation = writer->options.rotation;
    writer->parts.created = writer->options.created;
    return writer;
}

static int writer_start(struct trace_writer *writer, const char *path)
{
    bool rotates = writer->options.rotation.file_bytes || writer->options.rotation.file_ns;
    writer->encoder = encoder_create();
    writer->carry = rotates ? carry_create() : NULL;
    if (!writer->encoder || (rotates && !writer->carry))
        return ENOMEM;
    int error = parts_open(&writer->parts, path);
    if (error)
        return error;
    error = quiet_thread_start(&writer->thread, writer_run, writer);
    if (error)
        trace_file_remove(writer->parts.file.path, &writer->parts.file.identity);
    writer->joinable = !error;
    return error;
}

struct trace_writer *trace_writer_open(const char *path, const struct trace_writer_options *options)
{
    struct trace_writer *writer = writer_create(options);
    int error = writer ? writer_start(writer, path) : ENOMEM;
    if (!error)
        return writer;
    trace_writer_free(writer);
    errno = error;
    return NULL;
}

/* The thread is woken once for each chunk that fills. */
void trace_writer_add(struct trace_writer *writer, const struct trace_record *record)
{
    bool filled = false;
    pthread_mutex_lock(&writer->lock);
    if (!writer->closed && record->tag != TRACE_END) {
        size_t length = writer->queue.length;
        writer->overflowed |= !queue_push(&writer->queue, record);
        filled = length && writer->queue.length > length;
    }
    pthread_mutex_unlock(&writer->lock);
    if (filled)
        pthread_cond_signal(&writer->wake);
}

/* False if the thread has stopped making headway. */
static bool writer_join(struct trace_writer *writer)
{
    for (;;) {
        uint64_t chunks_done = writer->chunks_done;
        struct timespec deadline;
        clock_gettime(CLOCK_REALTIME, &deadline);
        deadline.tv_sec += PATIENCE_SECONDS;
        if (pthread_timedjoin_np(writer->thread, NULL, &deadline) == 0)
            return true;
        if (writer->chunks_done == chunks_done)
            return false;
    }
}

void trace_writer_finish(struct trace_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    bool first = !writer->stopping;
    writer->stopping = true;
    pthread_cond_signal(&writer->wake);
    pthread_mutex_unlock(&writer->lock);
    if (!first)
        return;
    writer->joinable = !writer_join(writer);
    writer_check(writer, writer->joinable ? ETIMEDOUT : 0);
}

void trace_writer_free(struct trace_writer *writer)
{
    if (!writer)
        return;
    if (writer->joinable)
        pthread_join(writer->thread, NULL);
    parts_close(&writer->parts);
    carry_free(writer->carry);
    encoder_free(writer->encoder);
    pthread_cond_destroy(&writer->wake);
    pthread_mutex_destroy(&writer->lock);
    free(writer);
}
