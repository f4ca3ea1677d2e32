/* What is known of a launch only while it is captured, kept for the graph node that it becomes. */
#ifndef KSHIM_SHIM_PROGRAM_CAPTURES_H
#define KSHIM_SHIM_PROGRAM_CAPTURES_H

#include "shim/program/launch.h"

/* A copy that outlives the call, and must then stay where it is. */
void captures_copy_product(struct captured_product *copy, const struct product *product);

/* A lasting copy, shared among equal products. Null when memory is short. */
struct captured_product *captures_keep_product(const struct product *product);

void captures_add(CUgraphNode node, const struct launch *launch);

/* A launch is not added, so no copy of its graph could be matched with it. */
void captures_leave_out(void);

/* The capture has ended in this graph. A copy of it has other nodes, which are then known by all
 * the kernels that lead up to them. */
void captures_seal(CUgraph graph);

/* Sets the origin of a node's launch. Call it on a graph's nodes in the driver's order, with
 * `trail` 0 at first. */
void captures_recall(CUgraphNode node, struct launch *launch, uint64_t *trail);

#endif
