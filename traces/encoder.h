/* Turns records into frames. For one thread at a time. */
#ifndef KSHIM_TRACES_ENCODER_H
#define KSHIM_TRACES_ENCODER_H

#include "traces/bytes.h"
#include "traces/records.h"

struct encoder;

struct encoder *encoder_create(void);
void encoder_free(struct encoder *encoder);

/* The record must have a known tag and be within the limits of records.h. */
void encoder_add(struct encoder *encoder, const struct trace_record *record);

/* Returns a frame, header included, of the records added since the last one, or null if memory
 * ran out. It lasts until the next frame is made. */
const struct bytes *encoder_seal(struct encoder *encoder);

#endif
