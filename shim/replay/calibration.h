/* What kshim finds out about a GPU before it times anything there: that its flush makes the cache
 * cold, what its events cost, and the card's ceilings. */
#ifndef KSHIM_SHIM_REPLAY_CALIBRATION_H
#define KSHIM_SHIM_REPLAY_CALIBRATION_H

#include "shim/driver/device.h"
#include "traces/records.h"

struct calibration {
    struct trace_calibration record;
    const char *unprobed, *uncosted; /* why the flush was not tried, or the events' cost measured */
};

/* Measures and records all that, with the program paused and no L2 set aside. The caller has filled
 * in the record's `persisting_bytes` and `interval`. */
void calibration_make(struct calibration *calibration, struct device *device);

/* Queues a flush of that size, which SCRATCH_FLUSH must have. */
CUresult calibration_flush(const struct device *device, uint64_t bytes);

#endif
