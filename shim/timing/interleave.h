/* Puts a clock stamp after each node of a graph. */
#ifndef KSHIM_SHIM_TIMING_INTERLEAVE_H
#define KSHIM_SHIM_TIMING_INTERLEAVE_H

#include "shim/program/nodes.h"
#include "shim/timing/stamp_times.h"

struct interleaving {
    CUfunction kernel;
    CUdeviceptr marks;    /* where the stamps write, one after another */
    struct stamp *stamps; /* with room for interleave_most_stamps; launch ids count from 1 */
    uint32_t count;
};

static inline size_t interleave_most_stamps(const struct graph *graph)
{
    return 2 * graph->count + graph->count / STAMP_DOUBLING + 1;
}

/* Changes `copy`, which must have the nodes and edges of `graph`. On failure it is of no use. */
bool interleave(struct interleaving *out, CUgraph copy, const struct graph *graph);

#endif
