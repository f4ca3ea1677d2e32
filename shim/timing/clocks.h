/* Clocks, temperature and throttling, from NVML. It only ever reads. None of this needs the gate.
 */
#ifndef KSHIM_SHIM_TIMING_CLOCKS_H
#define KSHIM_SHIM_TIMING_CLOCKS_H

#include "shim/driver/device.h"
#include "traces/records.h"

/* Once, with no lock held. Without it, or without NVML, there are no readings. */
void clocks_start(void);

void clocks_watch(const struct device *device);

/* Records each watched GPU, if the program has launched anything since the last time. */
void clocks_tick(void);

/* A recent reading, which is also recorded; all zeros without NVML. The gate must be held. */
struct trace_clocks clocks_in_replay(const struct device *device);

#endif
