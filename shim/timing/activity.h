/* Kernel, copy and memset times from CUPTI, tied to launches. CUPTI numbers each driver call; its
 * callback tells us the number on the calling thread, where a ticket says what the call is for.
 * None of this needs the gate. */
#ifndef KSHIM_SHIM_TIMING_ACTIVITY_H
#define KSHIM_SHIM_TIMING_ACTIVITY_H

#include "shim/program/nodes.h"

enum ticket_kind {
    TICKET_NONE, /* kshim's own work if the thread holds the gate; else work that no hook saw */
    TICKET_OWN,
    TICKET_LAUNCH,
    TICKET_GRAPH,
    TICKET_WATCH,
};

/* Attaches for the rest of the process, or leaves a note that says why not. */
void activity_start(void);
bool activity_running(void);

/* Whether CUPTI gives cubins.h all the code that is loaded. */
bool activity_has_cubins(void);

/* Takes in the last records and leaves CUPTI, for good, to another profiler. */
void activity_give_way(void);

/* What the calling thread's next driver calls are for. */
void activity_ticket(enum ticket_kind kind, uint64_t launch);

/* The same for a graph, whose nodes CUPTI's records are checked against. It needs the gate. */
void activity_ticket_graph(struct graph *graph, uint64_t first_launch);
void activity_ticket_graph_again(void);

/* Has the calling thread's next driver call timed for kshim, and not for the trace. Such watches
 * are numbered in order, and activity_watches is the next number. Both need the gate. */
void activity_watch(void);
uint64_t activity_watches(void);

/* Takes in the records of all work that has ended. */
void activity_deliver(void);

/* For how long any of these recent watches' work ran. 0 if one of them has no time. */
uint64_t activity_busy_ns(uint64_t first, uint64_t end);

void activity_count_hooked(uint64_t kernels);
uint64_t activity_hooked(void);

/* The program is about to capture or instantiate a graph. */
void activity_see_graph(void);

/* Collects finished records, unless the program has graphs, and writes the totals. `forced` is for
 * the exit: it takes all records, and the unfinished ones count as dropped. */
void activity_flush(bool forced);

#endif
