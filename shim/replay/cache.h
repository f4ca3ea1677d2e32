/* Times each kernel of a window with a cold and a hot L2 cache, on its real arguments. */
#ifndef KSHIM_SHIM_REPLAY_CACHE_H
#define KSHIM_SHIM_REPLAY_CACHE_H

#include "shim/replay/window.h"

extern const struct window_job cache_job;

#endif
