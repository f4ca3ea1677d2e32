/* The calls that give the GPU work: each is named, placed in a step, examined if that is due, and
 * written to the trace. */
#ifndef KSHIM_SHIM_HOOK_WORK_H
#define KSHIM_SHIM_HOOK_WORK_H

#include "shim/hook/call.h"

/* Around the driver's part of a CALL_KERNEL, CALL_COPY or CALL_MEMSET, with the gate held. */
void work_launch_begin(struct call *call);
void work_launch_accepted(struct call *call);

/* The same for a CALL_GRAPH. */
void work_graph_begin(struct call *call);
void work_graph_accepted(struct call *call);

/* Between the two, without the gate, for a graph that is `unrolled`. */
void work_graph_substitute(struct call *call);

/* Last of all, for a call that still has a `change` or is `unrolled`. */
void work_alteration_end(struct call *call);

/* Around a library's matrix product, whose launches come through the above meanwhile. These take
 * the gate themselves. work_product_end is needed only if the first returned true. */
bool work_product_wanted(void);
bool work_product_begin(const struct product *product);
void work_product_end(bool accepted);

#endif
