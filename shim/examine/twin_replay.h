/* Checks a launch against a twin that has the same parameters, by replaying both. */
#ifndef KSHIM_SHIM_EXAMINE_TWIN_REPLAY_H
#define KSHIM_SHIM_EXAMINE_TWIN_REPLAY_H

#include "shim/replay/undo.h"

struct twin_outputs {
    size_t count;
    struct twin_output {
        struct view view;
        uint64_t reference; /* struct expected[], in scratch memory until the next launch's */
        struct trace_check check;
    } items[CHANGES_RANGES];
};

/* The launch must just have run and been noted, and is left so. `reason` says why it has no
 * outputs, or lacks some. */
CUresult twin_replay_compare(const struct undo *undo, const struct launch *launch,
                             struct twin_outputs *outputs, const char **reason);

/* As a window's job measures. It does nothing for a launch that has no such twin. */
CUresult twin_replay_measure(const struct undo *undo, const struct launch *launch);
void twin_replay_skip(const struct launch *launch, const char *reason);

bool twin_replay_is_for(const struct launch *launch);

#endif
