/* Sorts the nodes of one graph by their edges. */
#ifndef KSHIM_SHIM_PROGRAM_WIRING_H
#define KSHIM_SHIM_PROGRAM_WIRING_H

#include "shim/program/nodes.h"

struct wiring {
    uint64_t hash; /* of the edges; 0 if they could not be read */
    bool branches; /* two kernels, or child graphs, may run at once */
};

/* Sets `in_turn` in the nodes, which have just been read from `handles`. Nodes keep the driver's
 * order where the edges allow it. */
struct wiring wiring_read(CUgraph source, const CUgraphNode *handles, struct graph_node *nodes,
                          size_t count);

#endif
