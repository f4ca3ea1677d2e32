/* Reads a CUDA graph into launches, in an order in which they could run one by one. */
#ifndef KSHIM_SHIM_PROGRAM_NODES_H
#define KSHIM_SHIM_PROGRAM_NODES_H

#include "shim/program/names.h"

#define GRAPH_ROOT SIZE_MAX

/* The nodes of one graph, less those of its child graphs. */
struct level {
    size_t first, count;
    uint64_t wiring; /* a hash of its edges */
};

struct graph_node {
    CUgraphNode handle; /* in the graph that was instantiated */
    bool is_work;       /* a kernel, copy or memset */
    bool disabled;
    struct launch launch;
    struct sighting sighting;
    uint64_t named_at; /* probes_version() + 1 */
    CUgraph unread;    /* a child graph that is yet to be read */
    struct level children;
    size_t in_turn; /* the node that runs at this place in its level */
    size_t rank;    /* its own place in the graph's order */
};

/* The nodes are in the order in which the driver numbers them: the graph's own, then those of its
 * child graphs. The bodies of conditional nodes cannot be listed. */
struct graph {
    uint64_t key;
    uint32_t id;
    bool has_run;
    bool is_behind;  /* it has had an update that is yet to be read */
    uint32_t stream; /* of its last launch, as streams_id gives it */
    bool has_events; /* nodes that record one or wait for one */
    bool is_special; /* it has nodes besides plain kernels, copies, memsets and empty ones */
    struct graph_node *nodes;
    size_t count;
    struct level root;
    size_t *order;
    const char *refusal; /* why its nodes may not be run one by one */

    /* What need not be done again for each launch. A change sets all to 0. */
    uint64_t named_at;     /* as for all of its nodes */
    size_t opening_rank;   /* plus one, of the kernel by which it opens a step */
    uint64_t expected_end; /* for timing/activity.c */
};

/* Reads `source` into the nodes under `parent`, which are made the first time. */
bool graph_read(struct graph *graph, size_t parent, CUgraph source);

/* Whether `source`, which `graph` has been updated from, runs its kernel at `rank` on the same
 * grid. */
bool graph_node_is_alike(const struct graph *graph, size_t rank, CUgraph source);

/* Each gives the node other parameters, which leaves it only its stack and range. */
void node_set_kernel(struct graph_node *node, const CUDA_KERNEL_NODE_PARAMS_v2 *params);
void node_set_copy(struct graph_node *node, const CUDA_MEMCPY3D *params);
void node_set_memset(struct graph_node *node, const CUDA_MEMSET_NODE_PARAMS *params);

static inline struct graph_node *graph_node_at(const struct graph *graph, size_t rank)
{
    return &graph->nodes[graph->order[rank]];
}

static inline bool graph_node_runs(const struct graph_node *node)
{
    return node->is_work && !node->disabled;
}

#endif
