/* What each executable graph runs. Its nodes make no launch calls and no getter shows its updates,
 * so the nodes are read at instantiation and every update is mirrored. */
#ifndef KSHIM_SHIM_PROGRAM_GRAPHS_H
#define KSHIM_SHIM_PROGRAM_GRAPHS_H

#include "shim/program/names.h"

/* What was known of a launch when it was captured. */
struct origin {
    trace_id stack;
    bool is_product;
    struct operands operands;
};

struct graph_node {
    CUgraphNode handle; /* in the graph that was instantiated */
    bool is_work;       /* a kernel, copy or memset */
    bool disabled;
    struct launch launch;
    struct origin origin;
    struct sighting sighting;
    uint64_t named_at; /* names_version() + 1 */
    CUgraph unread;    /* a child graph that is yet to be read */
    size_t first_child, child_count;
};

/* The nodes are in the order in which the driver numbers them: the graph's own, then those of its
 * child graphs. The bodies of conditional nodes cannot be listed. */
struct graph {
    uint64_t key;
    uint32_t id;
    struct graph_node *nodes;
    size_t count, own_count;
};

void graphs_captured(CUgraphNode node, const struct launch *launch, const struct origin *origin);

void graphs_instantiated(CUgraphExec exec, CUgraph source);

/* From a graph of the same shape: all of `exec`, or just the child graph at `node`. */
void graphs_updated(CUgraphExec exec, CUgraphNode node, CUgraph source);

/* `params` is any version of a kernel node's parameters, of `size` bytes. */
void graphs_node_updated(CUgraphExec exec, CUgraphNode node, const void *params, size_t size);
void graphs_node_enabled(CUgraphExec exec, CUgraphNode node, bool enabled);
void graphs_destroyed(CUgraphExec exec);

struct graph *graphs_find(CUgraphExec exec);

/* Brings the nodes' sightings up to date. */
void graph_name(struct graph *graph, struct device *device);

static inline bool graph_node_runs(const struct graph_node *node)
{
    return node->is_work && !node->disabled;
}

#endif
