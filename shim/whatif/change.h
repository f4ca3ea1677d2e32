/* What the what-ifs do to one kernel or library call, from planning it to counting it. All of this
 * needs the gate, unless it says otherwise. */
#ifndef KSHIM_SHIM_WHATIF_CHANGE_H
#define KSHIM_SHIM_WHATIF_CHANGE_H

#include "shim/whatif/draft.h"
#include "shim/whatif/picks.h"

/* Where a twin replaces the kernel, it is the last of `before`. */
struct change {
    struct alteration alteration;
    struct picks planned;
};

/* Null if the work is to run as it is. Refusals are counted here. It may pause the program. */
struct change *change_plan(const struct target *target);

/* No more work will come. */
void change_plan_finish(void);

static inline const struct alteration *change_alteration(const struct change *change)
{
    return change ? &change->alteration : NULL;
}

/* Each queues one side of an alteration, with or without the gate. A twin that replaces the kernel
 * is timed as `launch`. */
CUresult alteration_queue_before(const struct alteration *alteration, CUstream stream,
                                 uint64_t launch);
CUresult alteration_queue_after(const struct alteration *alteration, CUstream stream);

/* Queues `before`. If that fails, the change is over, and null is returned. */
struct change *change_begin(struct change *change, const struct target *target);

/* Once the work has been given: queues `after`, counts the change and frees it. Returns whether
 * the work was altered. */
bool change_end(struct change *change, CUstream stream, CUcontext context, bool accepted);

#endif
