/* The nodes of a CUDA graph, as the launches of a window. */
#ifndef KSHIM_SHIM_EXAMINE_NODES_H
#define KSHIM_SHIM_EXAMINE_NODES_H

#include "shim/program/nodes.h"

/* Copies the launches that the graph is about to make. False if none is to be measured. */
bool nodes_list(struct launch_list *list, const struct graph *graph);

/* The same, in place of any earlier list, if a candidate is to be tried on one of them. */
bool nodes_list_for_trials(struct launch_list *list, const struct graph *graph);

/* Why they cannot be replayed together, or null. */
const char *nodes_refusal(const struct graph *graph);

#endif
