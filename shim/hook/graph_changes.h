/* Tells all that kshim keeps of an executable graph about the changes to it. Some programs capture
 * and update their graph every few hundred steps, so an update is read only once it is needed. All
 * of this needs the gate. */
#ifndef KSHIM_SHIM_HOOK_GRAPH_CHANGES_H
#define KSHIM_SHIM_HOOK_GRAPH_CHANGES_H

#include "shim/hook/call.h"

/* After the driver has instantiated or changed one, and before it destroys one. */
void graph_changes_see(const struct call *call, CUgraphExec exec);

/* Before its nodes are used. */
void graph_changes_catch_up(CUgraphExec exec);

/* Whether a capture is likely to be for such an update, whose nodes keep the stacks they had. */
bool graph_changes_are_routine(void);

#endif
