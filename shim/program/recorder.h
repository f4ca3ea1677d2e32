/* This process's trace. Any thread may call these, with or without the gate. */
#ifndef KSHIM_SHIM_PROGRAM_RECORDER_H
#define KSHIM_SHIM_PROGRAM_RECORDER_H

#include "shim/driver/device.h"
#include "traces/records.h"

/* Creates the trace, or says in one line why not. `tick` runs before each periodic flush. */
bool recorder_open(void (*tick)(void));
void recorder_close(void);

void recorder_add(const struct trace_record *record);

#define RECORD(kind, member, ...)                                                                  \
    recorder_add(&(struct trace_record){.tag = (kind), .member = {__VA_ARGS__}})

/* Interns text. Null gives 0. */
trace_id recorder_string(const char *text);

/* The text again, if there are rules, whose patterns need it. Otherwise null. */
const char *recorder_text(trace_id id);

/* Tells the user now and the report's reader later, once for each distinct text. */
void recorder_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

void recorder_device(const struct device *device);

/* The program's arguments, each ended by NUL, cut to fit. Returns their length. */
size_t recorder_arguments(char *buffer, size_t size);

#endif
