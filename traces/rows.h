/* Records of one tag, by column, for a reader that must be quick. */
#ifndef KSHIM_TRACES_ROWS_H
#define KSHIM_TRACES_ROWS_H

#include "traces/records.h"

#include <stddef.h>

#define TRACE_BATCH_ROWS 256

/* Names a field, as in TRACE_FIELD(launch.id). */
#define TRACE_FIELD(member) offsetof(struct trace_record, member)

struct trace_rows {
    enum trace_tag tag;
    size_t first, count;
    uint64_t (*values)[TRACE_BATCH_ROWS];
};

/* `count` values. The field must be one of the tag's. */
const uint64_t *trace_rows_column(const struct trace_rows *rows, size_t field);

#endif
