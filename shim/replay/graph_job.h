/* Examines the nodes of a CUDA graph. The graph runs once, whole. Its nodes then make a window, and
 * are run again one by one: to check the products that were captured, and to time the kernels. */
#ifndef KSHIM_SHIM_REPLAY_GRAPH_JOB_H
#define KSHIM_SHIM_REPLAY_GRAPH_JOB_H

#include "shim/program/nodes.h"
#include "shim/replay/window.h"

extern const struct window_job graph_job;

/* Copies the launches that the graph is about to make. False if none is to be measured. */
bool graph_job_list(struct launch_list *list, const struct graph *graph);

/* Why they cannot be replayed together, or null. */
const char *graph_job_refusal(const struct launch_list *list);

#endif
