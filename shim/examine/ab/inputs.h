/* Other values in an op's inputs, in place, since a kernel's pointers cannot be moved. Undo does
 * not save weights, so this keeps a copy of them. The program must be paused. */
#ifndef KSHIM_SHIM_EXAMINE_AB_INPUTS_H
#define KSHIM_SHIM_EXAMINE_AB_INPUTS_H

#include "config/plan.h"
#include "shim/replay/undo.h"

struct recipe {
    const char *name; /* completes "on ... inputs" */
    double scale;     /* of the real values */
    enum trace_recheck kind;
    enum {
        NO_NOISE,
        LIKE_ROWS, /* normal, and as large as the real row */
        LARGE,     /* normal, and large for the type */
    } noise;
};

/* The first is for fresh inputs. Ends with a null name. */
extern const struct recipe recipes[];

struct inputs {
    const struct undo *undo;
    size_t count;
    struct input {
        struct view view;
        uint64_t kept; /* where its copy is; 0 if undo has one */
        bool is_data;  /* floats that any values will do for */
    } items[PLAN_TENSORS];
};

/* With memory as it was before the work. `plan` may be null, and then there are none. */
const char *inputs_keep(struct inputs *inputs, const struct undo *undo, const struct plan *plan);

bool inputs_have_data(const struct inputs *inputs);

/* Takes all memory back to how it was before the work, whatever has happened to it. */
CUresult inputs_restore(const struct inputs *inputs);

/* That, and then the recipe. One seed always gives the same values. */
CUresult inputs_set(const struct inputs *inputs, const struct recipe *recipe, uint64_t seed);

#endif
