/* Each layer's time and errors so far, from the records as they are written. Only the writer's
 * thread may call these. */
#ifndef KSHIM_SHIM_CONTROL_LAYER_SUMS_H
#define KSHIM_SHIM_CONTROL_LAYER_SUMS_H

#include "shim/control/exposition.h"
#include "shim/control/naming.h"

#define STEP_KINDS (TRACE_OTHER + 1)

struct layer_sum;

/* Past the limit on layers, all share one. Null if memory is short. */
struct layer_sum *layer_sum_of(struct name name);

/* For work that was timed as one: of the part of a block that holds both, if any does.
 * Either may be null. */
struct layer_sum *layer_sum_join(struct layer_sum *one, struct layer_sum *other);

void layer_sum_add_time(struct layer_sum *sum, uint32_t kind, uint64_t ns);
void layer_sum_add_check(struct layer_sum *sum, uint64_t step, double error, bool fails);

/* One more step of the kind has had its time added. */
void layer_sums_count_step(uint32_t kind);

void layer_sums_print(struct page *page);

#endif
