#include "tests/host/trace.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void trace_load(struct trace *trace, const char *path)
{
    *trace = (struct trace){.reader = trace_reader_open(path)};
    snprintf(trace->file, sizeof trace->file, "%s", basename(path));
    size_t capacity = 0;
    for (const struct trace_record *record; (record = trace_reader_next(trace->reader));) {
        if (trace->count == capacity) {
            capacity = 2 * capacity + 256;
            struct trace_record *larger = reallocarray(trace->records, capacity, sizeof *record);
            if (!larger)
                abort();
            trace->records = larger;
        }
        trace->records[trace->count++] = *record;
    }
    trace->state = trace_reader_state(trace->reader);
}

void trace_unload(struct trace *trace)
{
    trace_reader_close(trace->reader);
    free(trace->records);
}

const struct trace_record *trace_next(const struct trace *trace, const struct trace_record *after,
                                      enum trace_tag tag)
{
    for (size_t i = after ? (size_t)(after - trace->records) + 1 : 0; i < trace->count; i++)
        if (trace->records[i].tag == tag)
            return &trace->records[i];
    return NULL;
}

size_t trace_count(const struct trace *trace, enum trace_tag tag)
{
    size_t count = 0;
    for (size_t i = 0; i < trace->count; i++)
        count += trace->records[i].tag == tag;
    return count;
}

const char *trace_text(const struct trace *trace, trace_id id)
{
    return id ? trace_reader_string(trace->reader, id) : "";
}

const struct trace_launch *trace_launch_of(const struct trace *trace, uint64_t id)
{
    FOR_RECORDS (record, trace, TRACE_LAUNCH)
        if (record->launch.id == id)
            return &record->launch;
    return NULL;
}

struct trace_totals trace_totals(const struct trace *trace)
{
    struct trace_totals totals = {0};
    FOR_RECORDS (record, trace, TRACE_TOTALS)
        totals = record->totals;
    return totals;
}

static bool is_kernel(const struct trace *trace, const struct trace_launch *launch,
                      const char *name)
{
    return launch && launch->kind == TRACE_KERNEL &&
           (!name || strcmp(trace_text(trace, launch->name), name) == 0);
}

size_t trace_kernels(const struct trace *trace, const char *name)
{
    size_t count = 0;
    FOR_RECORDS (record, trace, TRACE_LAUNCH)
        count += is_kernel(trace, &record->launch, name);
    return count;
}

static size_t times_of(const struct trace *trace, uint64_t launch)
{
    size_t count = 0;
    FOR_RECORDS (record, trace, TRACE_TIME)
        count += record->time.launch == launch && record->time.end_ns > record->time.start_ns;
    return count;
}

size_t trace_timed_kernels(const struct trace *trace, const char *name)
{
    size_t count = 0;
    FOR_RECORDS (record, trace, TRACE_LAUNCH)
        count += is_kernel(trace, &record->launch, name) && times_of(trace, record->launch.id) == 1;
    return count;
}

size_t trace_samples(const struct trace *trace, const char *kernel)
{
    size_t count = 0;
    FOR_RECORDS (record, trace, TRACE_SAMPLE)
        count += is_kernel(trace, trace_launch_of(trace, record->sample.launch), kernel);
    return count;
}

bool trace_skipped(const struct trace *trace, enum trace_feature feature, const char *words)
{
    FOR_RECORDS (record, trace, TRACE_SKIP)
        if (record->skip.feature == feature && record->skip.reason &&
            strstr(trace_text(trace, record->skip.reason), words))
            return true;
    return false;
}
