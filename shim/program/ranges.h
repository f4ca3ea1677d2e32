/* The NVTX ranges that each thread has open. They are kept from the start of the process, since the
 * first may come before CUDA does. Only ranges_current needs the gate, or a trace. */
#ifndef KSHIM_SHIM_PROGRAM_RANGES_H
#define KSHIM_SHIM_PROGRAM_RANGES_H

#include "shim/driver/base.h"
#include "traces/records.h"

#define RANGE_TEXT_BYTES 256

/* A range with null or empty text is paired with its end as usual, but names nothing. */
void ranges_push(const void *domain, const char *text);
void ranges_pop(const void *domain);

/* Such a range holds the launches of the thread that started it, and any thread may end it. */
uint64_t ranges_start(const char *text);
void ranges_end(uint64_t id);

/* A lasting copy, the same for equal texts. Null when memory is short. */
const char *ranges_keep_text(const char *text);

/* In any thread. It takes no lock. */
bool ranges_any_open(void);

/* The calling thread's innermost range, written to the trace if it is new; 0 for none. */
trace_id ranges_current(void);

#endif
