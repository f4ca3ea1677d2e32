/* Sorts the nodes of one graph by their edges. */
#ifndef KSHIM_SHIM_PROGRAM_WIRING_H
#define KSHIM_SHIM_PROGRAM_WIRING_H

#include "shim/program/nodes.h"

struct wiring {
    uint64_t hash; /* of the edges; 0 if they could not be read */
    bool branches; /* a kernel may run at the same time as work that is placed after it */
};

/* Sets `in_turn` in the nodes, which have just been read from `handles`. */
struct wiring wiring_read(CUgraph source, const CUgraphNode *handles, struct graph_node *nodes,
                          size_t count);

#endif
