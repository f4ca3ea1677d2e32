/* Times from the GPU's own clock, with no CUPTI: a kernel of one thread writes it before and after
 * a launch, into pinned memory that is read later with no call to the driver. */
#ifndef KSHIM_SHIM_TIMING_STAMPS_H
#define KSHIM_SHIM_TIMING_STAMPS_H

#include "shim/timing/stamp_times.h"

#define STAMPS_IN_A_GRAPH 8192
#define STAMPS_IN_ALL_GRAPHS 32768

/* The stamps of one call. Zeroed, it has none. */
struct stamping {
    struct stamp_ring *ring;
    uint64_t first;
    uint32_t opening, closing; /* how many come before the call, and after it */
    CUdeviceptr marks;         /* where a stamped graph leaves its `closing` ones */
};

/* Loads the kernels, which may wait for the GPU: call it where the program allocates. */
void stamps_prepare(struct device *device);
void stamps_forget_device(const struct device *device);

/* For a stamped graph to call, with a pointer into the device's STAMPS_IN_ALL_GRAPHS marks. */
CUfunction stamps_kernel(const struct device *device);
CUdeviceptr stamps_marks(const struct device *device);

/* Whether every stamped graph that was launched has had its marks read. */
bool stamps_marks_are_idle(void);

/* For a launch, or for a graph as one, in the current step. */
struct stamping stamps_plan(const struct device *device, uint32_t stream, uint64_t launch,
                            uint32_t more);

/* For a stamped graph, in whose `stamps` the launch ids are counted from 1. */
struct stamping stamps_plan_graph(const struct device *device, CUdeviceptr marks,
                                  const struct stamp *stamps, uint32_t count,
                                  uint64_t first_launch);

/* The next launch cannot be timed from the last stamp. */
void stamps_break(void);

/* Just before and after the call, without the gate. */
void stamps_open(const struct stamping *stamping, CUstream stream);
void stamps_close(const struct stamping *stamping, CUstream stream, bool accepted);

/* Records the times that are ready. */
void stamps_collect(void);

#endif
