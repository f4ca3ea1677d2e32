/* The least that a plan's ops have to read, write and work out. */
#ifndef KSHIM_CONFIG_EFFORT_H
#define KSHIM_CONFIG_EFFORT_H

#include "config/plan.h"
#include "traces/records.h"

/* It leaves the launches, the step and the device to the caller. */
struct trace_work plan_effort(const struct plan *plan);

#endif
