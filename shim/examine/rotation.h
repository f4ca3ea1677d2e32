/* Which launches --continuous checks: in each step that it gets, a short run of them, from where
 * the last step of that kind left off. */
#ifndef KSHIM_SHIM_EXAMINE_ROTATION_H
#define KSHIM_SHIM_EXAMINE_ROTATION_H

#include "shim/program/nodes.h"

/* Around such a step. Outside one, nothing is taken. */
void rotation_begin(void);
void rotation_end(void);

/* Each is asked about the step's work in order. */
bool rotation_takes_call(void);
bool rotation_takes_launch(const struct launch *launch);

/* Whether any of a graph's nodes may be taken. If so, ask about each as it is replayed. */
bool rotation_enters(const struct graph *graph);
bool rotation_takes_node(const struct launch *launch, uint64_t deadline_ns);

#endif
