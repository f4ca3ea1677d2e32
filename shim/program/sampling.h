/* Decides how closely each step is followed, and keeps the account of what that costs.
 *
 * The first steps, and the first few of each kind, are sampled whatever they cost. After that each
 * step earns its share of its own latency, the time that kshim takes is paid from those earnings,
 * and a step is sampled when they are not overdrawn. */
#ifndef KSHIM_SHIM_PROGRAM_SAMPLING_H
#define KSHIM_SHIM_PROGRAM_SAMPLING_H

#include "shim/program/landmarks.h"

struct sampling_status {
    bool paused;
    uint64_t steps, sampled_steps;
    uint64_t launches; /* recorded or counted */
    struct trace_cost cost;
};

/* Why a step is followed, which decides who pays. */
enum step_purpose {
    PURPOSE_FIRST, /* sampled, outside the budget */
    PURPOSE_SAMPLE,
    PURPOSE_DEMAND, /* recorded because the user asked for it, outside the budget */
    PURPOSE_NONE,   /* only so as to find its end, or because every launch is recorded */
};

/* Any thread may call these, without the gate. */

/* While paused, launches are only forwarded. Returns null, or why it cannot be done. */
const char *sampling_pause(bool paused);
bool sampling_is_paused(void);

struct sampling_status sampling_status(void);

/* Has the next step decided afresh, as after a request to examine it. */
void sampling_wake(void);

/* Whether a step that opens so might be sampled. */
bool sampling_is_due(const struct opener *opener, uint64_t blocks);

/* Whether there is time to follow a step that cannot be cut by its opener alone. */
bool sampling_may_follow(void);

/* Between these two the calling thread's time is kshim's. */
void sampling_clock_in(void);
void sampling_clock_out(void);

/* All such time of the calling thread, up to its last clocking out. */
uint64_t sampling_own_ns(void);

/* The rest need the gate. */

void sampling_start(void);

/* As a step begins. `opener` may be null. */
enum step_purpose sampling_choose(struct opener *opener, uint64_t blocks, bool is_demanded);

/* As one ends. */
void sampling_earn(const struct trace_step *step);

/* Pays for the calling thread's time so far. `is_following`: counting would have spared it. */
void sampling_pay(enum step_purpose purpose, bool is_following);
void sampling_pay_stamps(enum step_purpose purpose, uint64_t stamps, uint64_t ns);

void sampling_see_recorded(void);
void sampling_see_tick(uint64_t tick_ns);

/* Collects the counted steps, and writes the totals if they have changed. `is_last` is for the
 * exit; otherwise only the writer's thread may call this. Returns the kernels counted since. */
uint64_t sampling_report(bool is_last);

#endif
