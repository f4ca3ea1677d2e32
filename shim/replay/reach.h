/* What a launch can change, and whether undo could take that back. */
#ifndef KSHIM_SHIM_REPLAY_REACH_H
#define KSHIM_SHIM_REPLAY_REACH_H

#include "shim/driver/device.h"
#include "shim/program/launch.h"

/* Why the launch may not be replayed, or null. Lists its module's variables as allocations. */
const char *reach_refusal(struct device *device, const struct launch *launch, CUstream stream);

/* Whether all that the launch points at, and every `__device__` variable, is saved in `window`. */
bool reach_is_saved(const struct launch *launch, uint64_t window);

/* Asks for just that. */
void reach_require(const struct launch *launch, uint64_t window);

/* After modules are unloaded. */
void reach_forget_modules(void);

/* The program has made a surface, through which kernels write memory that has no address. */
void reach_see_surface(void);

#endif
