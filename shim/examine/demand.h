/* Examination that was not asked for at start-up: of the next few steps by request, and under
 * KSHIM_CONTINUOUS of a sample of launches. It works by setting `config` for those steps. */
#ifndef KSHIM_SHIM_EXAMINE_DEMAND_H
#define KSHIM_SHIM_EXAMINE_DEMAND_H

#include "shim/driver/base.h"

#define DEMAND_MOST_STEPS 1000000

struct demand {
    bool shadow, cold, hot, blame;
    uint64_t steps;
};

/* Any thread may call these three, without the gate. */

/* Returns null, or why it cannot be done. Follow it with sampling_wake. */
const char *demand_post(struct demand demand);

/* Those that are asked for and have not ended. */
uint64_t demand_steps_left(void);

/* While this holds, every launch of every thread must go through the gate and be recorded. It
 * takes no lock. */
bool demand_wants_steps(void);

/* As each recorded step begins: after examine_step_end and steps_begin. `is_offered` says that the
 * budget chose it. */
void demand_step_begin(bool is_offered);

/* Whether the current step is examined, whole or in part, so that its times say nothing. */
bool demand_examines_step(void);

/* The rest is for examine/. */

enum demand_role {
    DEMAND_NONE,  /* the start-up settings decide */
    DEMAND_WATCH, /* blame looks at the steps around its own, or memory is still to give back */
    DEMAND_WHOLE,
    DEMAND_SAMPLE,
};

enum demand_role demand_role(void);

/* Whether the current step is the last to be examined for now. */
bool demand_is_ending(void);

/* The current step could not be examined, but another may be. Returns how often that has been. */
unsigned demand_try_again(void);

/* For a step that has a role. */
void demand_step_end(void);

#endif
