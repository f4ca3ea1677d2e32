/* What one file of a trace hands on to the next, so that each can be read alone and all add up: the
 * definitions are repeated, and the running totals start again from 0. */
#ifndef KSHIM_TRACES_CARRY_H
#define KSHIM_TRACES_CARRY_H

#include "traces/records.h"

struct bytes;
struct carry;

struct carry *carry_create(void);
void carry_free(struct carry *carry);

/* Takes note of a record, and returns it as the current file is to have it, until the next call. */
const struct trace_record *carry_pass(struct carry *carry, const struct trace_record *record);

/* Returns the frames that open file number `part`, or null if memory ran out at any time. They last
 * until the next call of either function. */
const struct bytes *carry_over(struct carry *carry, uint32_t part);

#endif
