/* Runs a source, and keeps its errors on the GPU to be put back enlarged. */
#ifndef KSHIM_SHIM_EXAMINE_BLAME_ERRORS_H
#define KSHIM_SHIM_EXAMINE_BLAME_ERRORS_H

#include "kernels/alter.h"
#include "shim/examine/blame/sources.h"
#include "shim/examine/twin_replay.h"

/* One error of each of a source's outputs. It lasts until the next source's is taken. */
struct errors {
    bool is_known;
    double size; /* relative L2, of the worst output */
    size_t count;
    struct error_part {
        struct view view;
        uint64_t values; /* float[] */
        bool is_positive;
    } parts[PLAN_OUTPUTS];
};

struct source_errors {
    struct errors own;
    struct errors rounded[PRECISION_COUNT]; /* those of KSHIM_PRECISION, for a weight's product */

    /* Room to work in. */
    struct plan plan, rounded_plan;
    struct twin_outputs twin_outputs;
};

/* Memory must be as the source finds it, and is left as it leaves it. This fills in the figures of
 * its record, or the reason. */
CUresult errors_take(struct source_errors *errors, struct source *source, const struct tape *tape,
                     uint64_t deadline_ns);

#endif
