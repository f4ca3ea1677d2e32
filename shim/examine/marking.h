/* A stale output hides a kernel that writes nothing, so a kernel with a rule is run once with a
 * mark in its outputs and in a guard just after each. */
#ifndef KSHIM_SHIM_EXAMINE_MARKING_H
#define KSHIM_SHIM_EXAMINE_MARKING_H

#include "config/plan.h"
#include "shim/replay/undo.h"

/* Both are finite in every float type. A kernel that adds to its output loses the tiny one and
 * keeps the huge one, so an element counts as unwritten only if the two agree. */
#define MARKING_TINY_MARK 0x83
#define MARKING_HUGE_MARK 0x77

#define MARKING_GUARD_BYTES 4096
#define MARKING_SCRATCH_BYTES                                                                      \
    (PLAN_OUTPUTS * (MARKING_GUARD_BYTES + 3 * sizeof(struct marks_tally)))

struct marking {
    const struct undo *undo;
    const struct launch *launch;
    const struct plan *plan;
    uint64_t scratch;
    bool is_trusted[PLAN_TENSORS]; /* the kernel is known to write there, so the rule is right in
                                      that */
};

/* It begins with the launch as run, and leaves it to be repeated. It fills in what the record says
 * of unwritten outputs and overruns. */
CUresult marking_run(const struct marking *marking, struct trace_rerun *record);

/* Whether an output that has no lookup may be filled with marks. */
bool output_takes_marks(const struct undo *undo, const struct plan *plan,
                        const struct plan_tensor *tensor);

/* Whether it may share memory with an input or, if it is one, with an output. */
bool tensor_is_shared(const struct plan *plan, const struct plan_tensor *tensor);

#endif
