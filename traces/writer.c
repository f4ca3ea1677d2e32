#include "traces/writer.h"

#include "traces/encoder.h"
#include "traces/file.h"
#include "traces/format.h"
#include "traces/queue.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define FLUSH_PERIOD_NS 200000000L
#define NS_PER_SECOND 1000000000L

struct trace_writer {
    struct trace_writer_options options;
    struct trace_file file;  /* the thread's own */
    struct encoder *encoder; /* likewise */
    pthread_t thread;

    pthread_mutex_t lock; /* guards what follows, and is never held over a write */
    pthread_cond_t wake;
    struct queue queue;
    bool stopping; /* the thread has been asked to end the trace */
    bool closed;   /* no more records are taken */
    int error;
};

static int writer_write_frame(struct trace_writer *writer)
{
    const struct bytes *frame = encoder_seal(writer->encoder);
    return frame ? trace_file_append(&writer->file, frame->data, frame->size) : ENOMEM;
}

static int writer_write_chunk(struct trace_writer *writer, const struct chunk *chunk)
{
    size_t offset = 0;
    for (const struct trace_record *record; (record = chunk_next(chunk, &offset));) {
        encoder_add(writer->encoder, record);
        if (writer->options.see)
            writer->options.see(record);
    }
    return writer_write_frame(writer);
}

static int writer_write_end(struct trace_writer *writer)
{
    struct trace_record end = {.tag = TRACE_END, .end.dropped = writer->queue.dropped};
    encoder_add(writer->encoder, &end);
    return writer_write_frame(writer);
}

/* Writes the oldest chunks. Called, and returns, with the lock held. */
static void writer_drain(struct trace_writer *writer, size_t count)
{
    for (; count && !writer->error; count--) {
        struct chunk *chunk = queue_pop(&writer->queue);
        pthread_mutex_unlock(&writer->lock);
        int error = writer_write_chunk(writer, chunk);
        pthread_mutex_lock(&writer->lock);
        queue_recycle(&writer->queue, chunk);
        if (error)
            writer->error = error;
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
    while (!writer->stopping && !writer->error) {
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
    queue_clear(&writer->queue);
    int error = writer->error;
    pthread_mutex_unlock(&writer->lock);

    if (!error)
        error = writer_write_end(writer);
    if (error && writer->options.failed)
        writer->options.failed(error);
    return NULL;
}

/* The thread inherits a full mask, so that none of the program's signals is delivered to it. */
static int writer_start(struct trace_writer *writer)
{
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    int error = pthread_create(&writer->thread, NULL, writer_run, writer);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return error;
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
    writer->encoder = encoder_create();
    return writer;
}

struct trace_writer *trace_writer_open(const char *path, const struct trace_writer_options *options)
{
    struct file_header header = file_header_make();
    struct trace_writer *writer = writer_create(options);
    int error = writer && writer->encoder ? trace_file_create(&writer->file, path) : ENOMEM;
    if (error)
        goto fail;
    error = trace_file_append(&writer->file, &header, sizeof header);
    if (!error)
        error = writer_start(writer);
    if (!error)
        return writer;
    unlink(writer->file.path);
fail:
    trace_writer_free(writer);
    errno = error;
    return NULL;
}

void trace_writer_add(struct trace_writer *writer, const struct trace_record *record)
{
    pthread_mutex_lock(&writer->lock);
    if (!writer->closed && !writer->error && record->tag != TRACE_END) {
        size_t length = writer->queue.length;
        if (!queue_push(&writer->queue, record))
            writer->error = ENOBUFS;
        if (writer->error || (length && writer->queue.length > length))
            pthread_cond_signal(&writer->wake);
    }
    pthread_mutex_unlock(&writer->lock);
}

void trace_writer_finish(struct trace_writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    bool first = !writer->stopping;
    writer->stopping = true;
    pthread_cond_signal(&writer->wake);
    pthread_mutex_unlock(&writer->lock);
    if (first)
        pthread_join(writer->thread, NULL);
}

void trace_writer_free(struct trace_writer *writer)
{
    if (!writer)
        return;
    encoder_free(writer->encoder);
    pthread_cond_destroy(&writer->wake);
    pthread_mutex_destroy(&writer->lock);
    free(writer);
}
