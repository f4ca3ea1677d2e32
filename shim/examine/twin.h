/* Chooses a twin for a launch or a product, and makes a launch of it. The program must be paused.
 */
#ifndef KSHIM_SHIM_EXAMINE_TWIN_H
#define KSHIM_SHIM_EXAMINE_TWIN_H

#include "shim/examine/product_plan.h"
#include "shim/examine/subject.h"

#define TWIN_OPERANDS (OP_INPUTS + OP_OPTIONS + 9)

/* It points into itself. A reason lasts until the next call here. */
struct twin_use {
    const struct reference *reference; /* null if there is no twin */
    const struct launch *launch;       /* null for a product */
    struct invocation invocation;
    struct scope scope;

    /* For an op. */
    const struct plan *plan;
    uint64_t scratch_bytes;
    struct operand operands[TWIN_OPERANDS];
};

/* The first twin with the same parameters that is for the launch, if there is one. */
const char *twin_choose_for_launch(struct twin_use *twin, const struct launch *launch);

/* The same for the op of a plan. `factors` may be null. */
const char *twin_choose_for_op(struct twin_use *twin, const struct subject *subject,
                               const struct plan *plan, const struct factors *factors);

/* The same for one given twin, which writes to the output itself. `plan` is for one with an op. */
const char *twin_bind(struct twin_use *twin, const struct reference *reference,
                      const struct subject *subject, const struct plan *plan,
                      const struct factors *factors);

/* For the caller to submit and free. */
const char *twin_launch_make(struct launch *launch, struct twin_use *twin,
                             const struct device *device);

/* After the plan's own ops: runs the twin into `scratch`, and makes that the plan's result. */
const char *twin_queue_for_op(struct twin_use *twin, const struct device *device, uint64_t scratch);

#endif
