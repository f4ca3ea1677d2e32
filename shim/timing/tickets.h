/* Kernel, copy and memset times from CUPTI, tied to launches. CUPTI numbers each driver call; its
 * callback tells us the number on the calling thread, where a ticket says what the call is for.
 * None of this needs the gate. */
#ifndef KSHIM_SHIM_TIMING_TICKETS_H
#define KSHIM_SHIM_TIMING_TICKETS_H

#include "shim/program/nodes.h"

enum ticket_kind {
    TICKET_NONE, /* kshim's own work if the thread holds the gate; else work that no hook saw */
    TICKET_OWN,
    TICKET_LAUNCH,
    TICKET_GRAPH,
    TICKET_WATCH,
};

/* What the calling thread's next driver calls are for. */
void activity_ticket(enum ticket_kind kind, uint64_t launch);

/* The same for a graph, whose nodes CUPTI's records are checked against. It needs the gate. */
void activity_ticket_graph(struct graph *graph, uint64_t first_launch);
void activity_ticket_graph_again(void);

/* Has the calling thread's next driver call timed for kshim, and not for the trace. Such watches
 * are numbered in order, and activity_watches is the next number. Both need the gate. */
void activity_watch(void);
uint64_t activity_watches(void);

/* For how long any of these recent watches' work ran. 0 if one of them has no time. */
uint64_t activity_busy_ns(uint64_t first, uint64_t end);

/* The rest is for activity.c. */

struct delivered {
    uint64_t reported; /* the program's kernels that have a time */
    uint64_t dropped;
};

/* False when memory is short. */
bool tickets_start(void);

/* CUPTI has given this number to the calling thread's driver call. */
void tickets_punch(uint32_t correlation);

/* Records the times in one of CUPTI's buffers. */
struct delivered tickets_redeem(uint8_t *buffer, size_t filled);

#endif
