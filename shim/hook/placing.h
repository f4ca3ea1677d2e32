/* Puts dispatched work into steps, chooses what is recorded of each step, and hands the thread back
 * to counting when it can. All of this needs the gate. */
#ifndef KSHIM_SHIM_HOOK_PLACING_H
#define KSHIM_SHIM_HOOK_PLACING_H

#include "shim/program/openers.h"

/* If the calling thread has done nothing since a wait, tells its step for how long. */
void placing_see_rest(void);

/* Before any of those below. Returns false if kshim is paused, and the work is only forwarded.
 * `may_open` is false for work that never begins a step. */
bool placing_begin(bool may_open);

/* The stack that tells sites apart, if it is needed for that. */
trace_id placing_site_stack(void);

/* Begins a step with the arrival if it is time to. */
void placing_advance(struct arrival *arrival, bool weight_returns);

/* The same, for work that has just one sighting, which then names it. */
struct naming placing_name(struct arrival *arrival);

/* What the current step's launches get. */
bool placing_records(void);
bool placing_unwinds(void);
bool placing_stamps(void);

/* Counts launches that the driver has accepted, and that get no record. */
void placing_count(enum trace_launch_kind kind, uint64_t count);

/* Once the driver has had the work. */
void placing_end(void);

/* Charges the calling thread's time so far to the budget. */
void placing_pay(bool is_for_work);

/* A checkpoint may be mapped only while it is being uploaded, or may never be uploaded as it is. */
void placing_find_checkpoints(void);

#endif
