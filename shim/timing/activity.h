/* Attaching CUPTI, collecting its records, and leaving it. */
#ifndef KSHIM_SHIM_TIMING_ACTIVITY_H
#define KSHIM_SHIM_TIMING_ACTIVITY_H

#include "shim/timing/tickets.h"

/* Attaches for the rest of the process, or leaves a note that says why not. */
void activity_start(void);
bool activity_running(void);

/* Whether CUPTI gives cubins.h all the code that is loaded. */
bool activity_has_cubins(void);

/* Takes in the last records and leaves CUPTI, for good, to another profiler. */
void activity_give_way(void);

/* Takes in the records of all work that has ended. */
void activity_deliver(void);

void activity_count_hooked(uint64_t kernels);
uint64_t activity_hooked(void);

/* The program is about to capture or instantiate a graph. */
void activity_see_graph(void);

/* No stream is being captured. Of this file, only this needs the gate, which a capture takes as it
 * begins. */
void activity_see_no_capture(void);

/* Collects finished records and writes the totals. With graphs it collects only when no buffer has
 * come of late. `forced` is for the exit: it takes all, and the unfinished count as dropped. */
void activity_flush(bool forced);

#endif
