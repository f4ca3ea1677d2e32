/* Runs a plan's ops, and compares an output with their result. The program must be paused. */
#ifndef KSHIM_SHIM_EXAMINE_REFERENCE_H
#define KSHIM_SHIM_EXAMINE_REFERENCE_H

#include "config/plan.h"
#include "kernels/compare.h"
#include "shim/driver/device.h"
#include "traces/records.h"

/* A comparison needs this much scratch memory for itself. */
#define REFERENCE_RESULTS_BYTES ((COMPARE_MAX_BLOCKS * sizeof(struct comparison) + 255) / 256 * 256)

/* Queues the ops, and moves the plan's results to `scratch`. Works out fewer rows if the deadline
 * calls for that. */
const char *reference_queue(const struct device *device, struct plan *plan, uint64_t scratch,
                            uint64_t deadline_ns);

/* The same, but all rows or none. */
const char *reference_queue_whole(const struct device *device, struct plan *plan, uint64_t scratch,
                                  uint64_t deadline_ns);

/* Queues OP_ADOPT, given its inputs and its result. */
const char *reference_adopt(const struct device *device, struct op_args *args);

/* Waits for the GPU, and fills in the check's figures. `worst` is a flat index. */
const char *reference_compare(const struct device *device, const struct compare_args *args,
                              struct trace_check *check, uint64_t *worst);

/* Its two halves, for a caller that queues more between them. */
CUresult reference_queue_comparison(const struct device *device, const struct compare_args *args);
const char *reference_read_comparison(const struct device *device, const struct compare_args *args,
                                      struct trace_check *check, uint64_t *worst);

#endif
