/* This process's trace. Any thread may call these, with or without the gate. */
#ifndef KSHIM_SHIM_PROGRAM_RECORDER_H
#define KSHIM_SHIM_PROGRAM_RECORDER_H

#include "shim/driver/device.h"
#include "traces/records.h"

#include <limits.h>

/* Creates the trace, or says in one line why not. `tick` runs before each periodic flush. */
bool recorder_open(void (*tick)(void));
void recorder_close(void);

/* Before or after recorder_open. On the writer's thread, `see` gets each record as it is written,
 * with totals that run from the process's start, and `flushed` follows each periodic flush. */
void recorder_watch(void (*see)(const struct trace_record *record), void (*flushed)(void));

/* The absolute path of the file that is being written, or "" if none is. */
void recorder_path(char path[PATH_MAX]);

/* Puts the host for %h, the pid for %p, the rank for %r and % for %%. False if it is too long. */
bool recorder_expand(char path[PATH_MAX], const char *pattern);

void recorder_add(const struct trace_record *record);

#define RECORD(kind, member, ...)                                                                  \
    recorder_add(&(struct trace_record){.tag = (kind), .member = {__VA_ARGS__}})

/* Interns text. Null gives 0. */
trace_id recorder_string(const char *text);

/* The text again, which lasts as long as the process. Null for 0, or if memory was short. */
const char *recorder_text(trace_id id);

/* Tells the user now and the report's reader later, once for each distinct text. */
void recorder_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

void recorder_device(const struct device *device);

/* The program's arguments, each ended by NUL, cut to fit. Returns their length. */
size_t recorder_arguments(char *buffer, size_t size);

#endif
