/* The launches of graphs that are dispatched. All but work_graph_substitute need the gate. */
#ifndef KSHIM_SHIM_HOOK_WORK_GRAPH_H
#define KSHIM_SHIM_HOOK_WORK_GRAPH_H

#include "shim/hook/call.h"

/* Around the driver's part of a CALL_GRAPH. */
void work_graph_begin(struct call *call);
void work_graph_accepted(struct call *call);

/* Between the two, for a graph that is `unrolled` or has an `understudy`. */
void work_graph_substitute(struct call *call);

/* Last of all, for one that is `unrolled`. */
void work_unrolled_end(struct call *call);

#endif
