/* A graph with an altered node is not launched: its nodes are run one by one, on its stream. */
#ifndef KSHIM_SHIM_WHATIF_UNROLLED_H
#define KSHIM_SHIM_WHATIF_UNROLLED_H

#include "shim/program/nodes.h"
#include "shim/whatif/change.h"

/* It holds copies, because other threads may change the graph whenever the gate is let go. */
struct unrolled {
    uint32_t graph;
    CUstream stream;
    size_t count;
    struct alteration *alterations; /* by rank, as examine_graph takes them */
    struct unrolled_node {
        struct launch launch;
        struct sighting sighting;
        struct picks planned; /* on the last kernel of a library call */
        bool runs, is_altered;
    } * nodes;
    size_t given; /* the nodes before this one have been queued */
    CUresult result;
};

/* Once the nodes have their ids and names. Null if the graph is to be launched as it is. It may
 * pause the program. */
struct unrolled *unrolled_plan(const struct graph *graph, struct device *device, CUstream stream);

/* In place of the program's call, so without the gate. False if it failed before any of the
 * program's work was queued, and the graph should be launched after all. */
bool unrolled_run(struct unrolled *unrolled);

/* Counts what was done, and frees it. `graph` may be null. */
void unrolled_end(struct unrolled *unrolled, struct graph *graph);

#endif
