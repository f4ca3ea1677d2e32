/* A unit of the program's work: one kernel, or all the launches of one library call. */
#ifndef KSHIM_SHIM_EXAMINE_UNIT_H
#define KSHIM_SHIM_EXAMINE_UNIT_H

#include "shim/examine/product_plan.h"
#include "shim/examine/subject.h"

/* The launches of the unit that begins at `first`; 0 if none does. */
size_t unit_length(const struct launch_list *all, size_t first);

/* Whether they are all of it. A window may have closed in the middle of a call. */
bool unit_is_whole(const struct launch *launches, size_t count);

/* Each takes the first launch of a whole unit. The program must be paused for a plan. */
struct subject unit_subject(const struct launch *first);
const char *unit_plan(struct plan *plan, struct factors *factors, const struct device *device,
                      const struct launch *first);

#endif
