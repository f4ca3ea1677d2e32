/* Writes a trace from a background thread. It runs inside other people's programs, so it never
 * aborts, prints, raises a signal, keeps a descriptor open or makes a caller wait for the disk. */
#ifndef KSHIM_TRACES_WRITER_H
#define KSHIM_TRACES_WRITER_H

#include "traces/records.h"

struct trace_writer;

struct trace_writer_options {
    /* Called on the writer's thread before each periodic flush, with no lock held. It may add
     * records. May be null. */
    void (*tick)(void);
    /* Called on that thread with each record as it is written, and then after each periodic flush,
     * with no lock held. Either may be null. */
    void (*see)(const struct trace_record *record);
    void (*flushed)(void);
    /* Called once, with errno's value, when a write fails. Nothing more is written. May be null. */
    void (*failed)(int error);
};

/* Creates `path`, which must not exist, for its owner alone, and writes the header. Returns null
 * with errno set on failure. */
struct trace_writer *trace_writer_open(const char *path,
                                       const struct trace_writer_options *options);

/* Copies one record. Any thread may call it. Launches, times, samples and memory records are
 * dropped and counted when the writer is too far behind. */
void trace_writer_add(struct trace_writer *writer, const struct trace_record *record);

/* Stops the thread, writes what is left and ends the trace. Records added later are ignored, so
 * threads that outlive exit() stay safe. */
void trace_writer_finish(struct trace_writer *writer);

/* Frees a finished writer that no other thread can reach. */
void trace_writer_free(struct trace_writer *writer);

#endif
