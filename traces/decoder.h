/* Turns the content of frames back into records, checking every length and every id. */
#ifndef KSHIM_TRACES_DECODER_H
#define KSHIM_TRACES_DECODER_H

#include "traces/columns.h"
#include "traces/rows.h"

/* Starts out zeroed. Set `content` to a frame's, then call decoder_next until it gives null. */
struct decoder {
    struct cursor content;
    trace_id strings, modules, stacks; /* how many have been defined */
    char error[128];                   /* empty unless the content is malformed */

    struct trace_record record;
    uint64_t rows_left;    /* in the block, that are not yet decoded */
    size_t row, row_count; /* the next to give, among those that are */
    uint32_t spared;       /* a bit for each field of launches that is left as 0 */
    uint64_t values[TRACE_MAX_COLUMNS][TRACE_BATCH_ROWS]; /* by field */
    size_t column_count;
    struct coded_column columns[TRACE_MAX_COLUMNS];
    struct trace_frame frames[TRACE_MAX_FRAMES];
    char text[TRACE_MAX_TEXT + 1];
};

/* The record lasts until the next call. Null at the end of the content, or on an error. */
const struct trace_record *decoder_next(struct decoder *decoder);

/* Takes the rows that were decoded with the latest record, that one included. */
struct trace_rows decoder_take_rows(struct decoder *decoder, size_t most);

#endif
