/* The kernels, copies and memsets that are dispatched: each is named, placed in a step, examined or
 * stamped if that is due, and written to the trace. All of this needs the gate. */
#ifndef KSHIM_SHIM_HOOK_WORK_H
#define KSHIM_SHIM_HOOK_WORK_H

#include "shim/hook/call.h"

/* Around the driver's part of a CALL_KERNEL, CALL_COPY or CALL_MEMSET. */
void work_launch_begin(struct call *call);
void work_launch_accepted(struct call *call);

/* Last of all, for a call that still has a `change`. */
void work_change_end(struct call *call);

/* What a graph's nodes share with other launches. */

/* Sets so many ids aside, and returns the first. It needs no gate. */
uint64_t work_take_ids(uint64_t count);
uint32_t work_kernel_shape(const struct launch *launch);
void work_see_code(bool *has_run);

/* A node that was never captured has the stack and range of its graph's launch. */
void work_record(const struct call *call, const struct launch *launch, uint32_t graph,
                 bool altered);

#endif
