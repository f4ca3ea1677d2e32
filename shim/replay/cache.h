/* Times each kernel of a window with a cold and a hot L2 cache, on its real arguments. */
#ifndef KSHIM_SHIM_REPLAY_CACHE_H
#define KSHIM_SHIM_REPLAY_CACHE_H

#include "shim/replay/window.h"

#define CACHE_SAMPLES 15
#define CACHE_RUNS (2 * CACHE_SAMPLES + 1)

extern const struct window_job cache_job;

#endif
