/* The plan for a kernel's launch, from the rules, and whether a plan is safe to run. */
#ifndef KSHIM_SHIM_EXAMINE_BINDING_H
#define KSHIM_SHIM_EXAMINE_BINDING_H

#include "config/match.h"
#include "shim/program/launch.h"

extern const char BINDING_NO_RULE[], BINDING_OUTSIDE[];

/* `signature` is null if the kernel cannot be described. */
struct invocation launch_invocation(const struct launch *launch);

/* Why no launch of the kernel can be bound, or null. It needs no pause. */
const char *binding_refusal(const struct launch *launch);

/* `previous` is the kernel before it on its stream, or null. The reason lasts until the next call.
 */
const char *binding_make(struct plan *plan, const struct launch *launch,
                         const struct launch *previous);

/* Whether one of its rules has the op. */
bool binding_may_be(const struct launch *launch, enum op op);

/* Whether it may turn out to be the first of an op's two launches. */
bool binding_may_lead(const struct launch *launch);

/* Whether our kernels can touch every element of a view that has no lookup, without a fault. */
bool view_is_allocated(const struct view *view);

/* The same for any view. What a lookup adds is known only on the GPU, so this sets how far it may
 * go. */
bool view_confine(struct view *view);

/* Of an allocated view that has no lookup. */
static inline uint64_t view_end(const struct view *view)
{
    return view->address + (uint64_t)view_bytes(view);
}

/* Records the parameters of a kernel that is going unchecked, once, for a starter rule. */
void binding_describe(const struct launch *launch);

#endif
