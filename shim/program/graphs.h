/* What each executable graph runs. Its nodes make no launch calls and no getter shows its updates,
 * so the nodes are read at instantiation and every update is mirrored. */
#ifndef KSHIM_SHIM_PROGRAM_GRAPHS_H
#define KSHIM_SHIM_PROGRAM_GRAPHS_H

#include "shim/program/nodes.h"

/* One node's new parameters, in any version of their struct. */
struct node_update {
    CUgraphNodeType type;
    const void *params;
    size_t bytes;
};

void graphs_instantiated(CUgraphExec exec, CUgraph source);

/* From a graph of the same shape: all of `exec`, or just the child graph at `node`. */
void graphs_updated(CUgraphExec exec, CUgraphNode node, CUgraph source);

void graphs_node_updated(CUgraphExec exec, CUgraphNode node, struct node_update update);
void graphs_node_enabled(CUgraphExec exec, CUgraphNode node, bool enabled);
void graphs_destroyed(CUgraphExec exec);

struct graph *graphs_find(CUgraphExec exec);

/* Brings the nodes' sightings up to date. */
void graph_name(struct graph *graph, struct device *device);

#endif
