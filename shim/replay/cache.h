/* Puts the L2 cache in a state, and times launches in it, on their real arguments. The program must
 * be paused. */
#ifndef KSHIM_SHIM_REPLAY_CACHE_H
#define KSHIM_SHIM_REPLAY_CACHE_H

#include "shim/replay/series.h"
#include "shim/replay/window.h"

/* Before a window's memory is saved. The first time, it calibrates. What goes wrong in that costs
 * only the times that depend on it. */
const char *cache_prepare(struct device *device, const struct timing_settings *timing,
                          bool wants_cold);

/* Around a replay: L2 that the program has set aside survives a flush, so it is given up. */
void cache_enter(const struct device *device);
void cache_leave(const struct device *device);

/* Why the cache cannot be made cold, or null. */
const char *cache_cold_refusal(const struct device *device);
CUresult cache_flush(const struct device *device);

struct timed_work {
    const struct stretch *stretch;
    CUgraphExec graph; /* of its launches, to run in their place; or null */
    enum trace_cache_state state;
    enum timer timer;
};

/* The work must just have run and been noted, and is left as run. The times are less the timer's
 * cost. `series->result` tells a failure of the GPU's. */
const char *cache_time(struct series *series, const struct timed_work *work,
                       const struct timing_settings *timing);

#endif
