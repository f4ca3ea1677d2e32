/* Writes a trace from a background thread. It runs inside other people's programs, so it never
 * aborts, prints, raises a signal, keeps a descriptor open or makes a caller wait for the disk. */
#ifndef KSHIM_TRACES_WRITER_H
#define KSHIM_TRACES_WRITER_H

#include "traces/records.h"
#include "traces/rotation.h"

struct trace_writer;

/* Any may be zero. The callbacks run on the writer's thread, with no lock held, and go on after a
 * write has failed. */
struct trace_writer_options {
    /* Before each periodic flush. It may add records. */
    void (*tick)(void);
    /* With each record as it is written, totals running from the start; and after each periodic
     * flush. */
    void (*see)(const struct trace_record *record);
    void (*flushed)(void);
    /* Once, with errno's value, when a write fails. Nothing more is written. */
    void (*failed)(const char *path, int error);
    /* With the absolute path of each new file. This one runs on a thread that has none of the
     * program's descriptors, so it cannot print. */
    void (*created)(const char *path);

    struct rotation rotation;
    size_t queue_bytes; /* the most that waiting records may take: 8 MiB or more, or else 128 MiB */
};

/* Creates `path`, which must not exist, for its owner alone, and writes the header. Returns null
 * with errno set on failure. */
struct trace_writer *trace_writer_open(const char *path,
                                       const struct trace_writer_options *options);

/* Copies one record. Any thread may call it. Steps, and the records that are stored as columns, are
 * dropped and counted when the writer is too far behind. */
void trace_writer_add(struct trace_writer *writer, const struct trace_record *record);

/* Stops the thread, writes what is left and ends the trace. Records added later are ignored, so
 * threads that outlive exit() stay safe. If the disk takes nothing for 5 seconds, it calls `failed`
 * and waits no longer. */
void trace_writer_finish(struct trace_writer *writer);

/* Frees a finished writer that no other thread can reach. */
void trace_writer_free(struct trace_writer *writer);

#endif
