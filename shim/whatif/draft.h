/* An alteration while it is being put together. Throughout whatif/, a function that returns
 * `const char *` returns null on success, and otherwise why the work cannot be altered. */
#ifndef KSHIM_SHIM_WHATIF_DRAFT_H
#define KSHIM_SHIM_WHATIF_DRAFT_H

#include "kernels/alter.h"
#include "shim/examine/product_plan.h"
#include "shim/examine/subject.h"
#include "shim/program/alteration.h"
#include "shim/program/names.h"

/* A kernel or library call that is about to be made. */
struct target {
    struct device *device;
    CUstream stream;
    struct subject subject;
    const struct sighting *sighting;
    const char *refusal; /* why nothing may be done to it, or null */
};

struct draft {
    struct target target;
    struct alteration *alteration;
    struct launch stand_in; /* a twin to run in the kernel's place, if it has a `kernel` */

    const struct plan *plan; /* null if there is none */
    const char *unplanned;   /* why not */
    struct factors factors;
};

/* Takes the launch over, even if it fails. */
const char *draft_append(struct launch_list *list, struct launch *launch);
void draft_cut(struct launch_list *list, size_t count);

/* Each adds one of kshim's kernels, which must have been loaded. */
const char *draft_alter(const struct draft *draft, struct launch_list *list,
                        const struct alter_args *args);
const char *draft_op(const struct draft *draft, struct launch_list *list,
                     const struct op_args *args);

/* Why kshim_alter cannot write it, or null. */
const char *output_refusal(const struct view *output);

/* Whether the view begins at one of the work's weights: a matrix, or else a vector. */
bool draft_is_weight(const struct draft *draft, const struct view *view, bool is_matrix);

#endif
