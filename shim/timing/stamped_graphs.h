/* Graphs with a stamp after each node, which run in place of the program's on sampled steps. A
 * stale one would corrupt the program: each is made from a copy of what was last instantiated or
 * updated from, and any other change discards the copy. */
#ifndef KSHIM_SHIM_TIMING_STAMPED_GRAPHS_H
#define KSHIM_SHIM_TIMING_STAMPED_GRAPHS_H

#include "shim/program/nodes.h"
#include "shim/timing/stamps.h"

/* Each of these follows the same news to graphs.h. */
void stamped_graphs_instantiated(CUgraphExec exec, CUgraph source, const struct device *device);
void stamped_graphs_destroyed(CUgraphExec exec);
void stamped_graphs_forget_device(const struct device *device);

/* `exec` now runs what `source` describes. If that is null, it has been changed some other way. */
void stamped_graphs_renew(CUgraphExec exec, CUgraph source);

/* The copy of what it was last renewed from, or null. */
CUgraph stamped_graphs_source(CUgraphExec exec);

/* For a change that outlasts later updates, as disabling a node does. */
void stamped_graphs_bar(CUgraphExec exec);

/* Destroys the copies that are done with, which is slow: it is for kshim's own thread. Call it
 * also before a context is destroyed, or that thread would do it meanwhile. */
void stamped_graphs_tidy(void);

/* Gives back the memory of all that have been built. True if there were any. */
bool stamped_graphs_release(void);

/* One that is to run in place of a graph. Zeroed, there is none. */
struct understudy {
    CUgraphExec exec;
    CUevent done;
};

/* Leaves both zeroed if the graph can only be timed as a whole. */
struct stamping stamped_graph_plan(struct understudy *understudy, const struct graph *mirror,
                                   const struct device *device, uint32_t stream,
                                   uint64_t first_launch);

/* Once its launch is over, made or not. Until then no other thread destroys it. */
void stamped_graph_return(struct understudy *understudy);

/* The driver runs one graph's launches one after another whatever their streams, but knows nothing
 * of the stamped one. Call this before any launch of the graph. */
void stamped_graph_order(const struct graph *mirror, CUstream handle, uint32_t stream);

#endif
