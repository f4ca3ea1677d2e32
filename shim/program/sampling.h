/* Decides how closely each step is followed, and keeps the account of what that costs. */
#ifndef KSHIM_SHIM_PROGRAM_SAMPLING_H
#define KSHIM_SHIM_PROGRAM_SAMPLING_H

#include "shim/driver/base.h"
#include "traces/records.h"

struct sampling_status {
    bool paused;
    uint64_t steps, sampled_steps;
    uint64_t launches; /* recorded or counted */
    struct trace_cost cost;
};

/* Any thread may call these three, without the gate. */

/* While paused, launches are only forwarded. Returns null, or why it cannot be done. */
const char *sampling_pause(bool paused);

struct sampling_status sampling_status(void);

/* Has the next step decided afresh, as after a request to examine it. */
void sampling_wake(void);

#endif
