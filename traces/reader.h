/* Reads a trace one record at a time, and trusts nothing in it. Every id in a record that it gives
 * has been defined. Enum fields may hold numbers from a later release.
 *
 * Limits: those of records.h, 16 MiB a frame, and TRACE_MAX_DEFINITION_BYTES. */
#ifndef KSHIM_TRACES_READER_H
#define KSHIM_TRACES_READER_H

#include "traces/rows.h"

/* The memory that one trace's strings, modules and stacks may take. */
#define TRACE_MAX_DEFINITION_BYTES (1U << 30)

enum trace_state {
    TRACE_READING,
    TRACE_COMPLETE,
    TRACE_CUT,     /* the file stops early: its process was killed, or is still running */
    TRACE_DAMAGED, /* the records given so far are good; the rest cannot be read */
    TRACE_NEWER,   /* a trace in a later version of the format */
    TRACE_REFUSED, /* missing, unreadable, empty or not a trace */
};

struct trace_reader;

/* Reads the header; the state tells how that went. Null only when memory runs out. */
struct trace_reader *trace_reader_open(const char *path);
void trace_reader_close(struct trace_reader *reader);

/* Goes on to a later file of the same process, whatever the state. The records that open it, and
 * that earlier files had, are passed over. */
void trace_reader_continue(struct trace_reader *reader, const char *path);

/* The record lasts until the next call. Null when there are no more; the state tells why. */
const struct trace_record *trace_reader_next(struct trace_reader *reader);

/* After a launch or a time: takes that record and some that follow it, `most` in all or fewer. They
 * last until the next call. */
struct trace_rows trace_reader_take_rows(struct trace_reader *reader, size_t most);

/* Lets a field of launches be given as 0, which saves decoding it. */
void trace_reader_spare(struct trace_reader *reader, size_t field);

enum trace_state trace_reader_state(const struct trace_reader *reader);
/* The cause, without the path, when the trace is damaged, newer or refused. Otherwise null. */
const char *trace_reader_error(const struct trace_reader *reader);

/* These last until the reader is closed. Null for 0, and for an id that has not been read yet. */
const char *trace_reader_string(const struct trace_reader *reader, trace_id id);
const struct trace_module *trace_reader_module(const struct trace_reader *reader, trace_id id);
const struct trace_stack *trace_reader_stack(const struct trace_reader *reader, trace_id id);

#endif
