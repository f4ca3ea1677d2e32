/* The outputs of a kernel that has no rule, found by what changes behind its pointers, and how far
 * they may be off. The program must be paused. */
#ifndef KSHIM_SHIM_EXAMINE_WRITTEN_H
#define KSHIM_SHIM_EXAMINE_WRITTEN_H

#include "kernels/compare.h"
#include "shim/replay/undo.h"

struct written {
    const struct undo *undo;
    struct changes_args args;
    size_t count;
    struct written_output {
        uint64_t pointer;
        uint64_t first;   /* of its elements, counted from there */
        uint64_t reach;   /* the next pointer, or the end of its memory */
        struct view view; /* from the first element that changed to the last */
    } outputs[CHANGES_RANGES];
};

/* Takes in what the launch was last noted to have changed. It uses the start of that scratch. */
const char *written_begin(struct written *written, const struct undo *undo,
                          const struct launch *launch, enum scratch_use use);

/* And what has been noted since. */
CUresult written_add(struct written *written);

/* Lists the outputs, of which there may be none. */
const char *written_end(struct written *written, enum element_type type);

/* "p2", or "p0+16" for a field. */
void written_name(char *name, size_t size, const struct launch *launch,
                  const struct written_output *output);

/* Sets how far one element may be off, for a tolerance that is a relative L2 error. */
const char *written_allow(const struct device *device, struct compare_args *args, double tolerance);

#endif
