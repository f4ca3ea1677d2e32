/* A trace, read whole, and the questions that the tests ask of it. A null name matches any. */
#ifndef KSHIM_TESTS_HOST_TRACE_H
#define KSHIM_TESTS_HOST_TRACE_H

#include "traces/reader.h"

struct trace {
    char file[256];
    struct trace_reader *reader;
    enum trace_state state;
    struct trace_record *records;
    size_t count;
};

/* Runs the statement that follows for each record with this tag. */
#define FOR_RECORDS(record, trace, wanted)                                                         \
    for (const struct trace_record *(record) = trace_next(trace, NULL, wanted); (record);          \
         (record) = trace_next(trace, record, wanted))

void trace_load(struct trace *trace, const char *path);
void trace_unload(struct trace *trace);

const struct trace_record *trace_next(const struct trace *trace, const struct trace_record *after,
                                      enum trace_tag tag);
size_t trace_count(const struct trace *trace, enum trace_tag tag);
/* Empty for 0. */
const char *trace_text(const struct trace *trace, trace_id id);
const struct trace_launch *trace_launch_of(const struct trace *trace, uint64_t id);
struct trace_totals trace_totals(const struct trace *trace);

size_t trace_kernels(const struct trace *trace, const char *name);
/* The launches of the kernel that have exactly one time. */
size_t trace_timed_kernels(const struct trace *trace, const char *name);
size_t trace_samples(const struct trace *trace, const char *kernel);
/* Whether a measurement was skipped for a reason that has these words in it. */
bool trace_skipped(const struct trace *trace, enum trace_feature feature, const char *words);

#endif
