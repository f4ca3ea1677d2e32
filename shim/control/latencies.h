/* A histogram of every step's latency, by kind. Only the writer's thread may call these. */
#ifndef KSHIM_SHIM_CONTROL_LATENCIES_H
#define KSHIM_SHIM_CONTROL_LATENCIES_H

#include "shim/control/exposition.h"
#include "traces/records.h"

/* A step is counted when its thread's next one ends, which tells whether it waited for a request.
 */
void latencies_see(const struct trace_step *step);

/* Counts those that no step will follow. */
void latencies_finish(void);

void latencies_print(struct page *page);

#endif
