/* Under --full every launch is recorded, and naming each one afresh costs a host-bound program
 * dearly. So a thread keeps the route of its last eager step: each kernel and library call, the
 * weight that it had, and its record. A launch that is the next on the route, with the same weight,
 * only leaves its grid there, with no lock; the records are made from those in batches. Any other
 * launch is dispatched, and takes that place on the route. */
#ifndef KSHIM_SHIM_HOOK_ROUTE_H
#define KSHIM_SHIM_HOOK_ROUTE_H

#include "shim/program/openers.h"

/* Set while the thread's launches may be retraced. */
extern THREAD_STATE bool route_is_open;

/* Each is false if the call must be dispatched. route_kernel_end follows the first; the second
 * lasts until pace.is_in_product is cleared. */
bool route_kernel(CUstream stream, struct glance glance, const CUlaunchConfig *shape);
void route_kernel_end(CUresult result);
bool route_product(const char *function, const void *a, const void *b);

void route_forget_thread(void);

/* The rest need the gate. */

/* Before anything is dispatched: tells the step of what was retraced. */
void route_close(void);

/* After a launch was: retracing may go on from here. */
void route_open(void);

/* A step begins. */
void route_restart(void);

/* Work that was dispatched. A kernel within a library call has no `arrival` but for its glance. */
void route_see_kernel(const struct arrival *arrival, CUstream stream,
                      const struct trace_launch *record);
void route_see_product(const struct arrival *arrival, struct naming naming);

/* Records what any thread has retraced. */
void routes_collect(void);

/* Handles or addresses may come to mean something else. */
void routes_forget(void);

#endif
