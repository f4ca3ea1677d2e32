/* Replays a tape with something added to one source's outputs, and measures what that moves. */
#ifndef KSHIM_SHIM_EXAMINE_BLAME_METER_H
#define KSHIM_SHIM_EXAMINE_BLAME_METER_H

#include "kernels/probe.h"
#include "shim/examine/blame/errors.h"

enum following {
    FOLLOW_NONE,
    FOLLOW_SOME, /* the next few sources, and then those with a layer */
    FOLLOW_ALL,
};

struct meter {
    const struct tape *tape;
    struct sources *sources;
    size_t at; /* the entry that memory stands before, and that undo goes back to */
    bool is_logits, has_baselines;
    double real_moved; /* the program's own output, from a replay's */
    uint64_t replays;
    struct readings *readings;
};

struct trial {
    size_t source;
    const struct errors *errors; /* null to flip last bits; with no parts, nothing is changed */
    enum injection injection;
    double gain;
    enum following following;
};

/* Memory must be as a replay of the whole tape left it. This compares that with the program's own
 * run. It then plays the tape again, keeps a copy of the output and, if there is room, of every
 * spot, and goes back to the start. */
const char *meter_open(struct meter *meter, const struct tape *tape, struct sources *sources);
void meter_close(struct meter *meter);

/* Fills in `moved`, `kl` and `agreement`, and leaves memory as it was. */
CUresult meter_run(struct meter *meter, const struct trial *trial, struct trace_probe *probe);

/* By the last run, whether any of the output is finite and not zero. */
bool meter_has_output(const struct meter *meter);

/* How far the last run moved a spot: NaN if it was not followed there. */
double meter_echo(const struct meter *meter, const struct trial *trial, size_t spot);

/* Makes the present state, which stands before entry `at`, the one that runs start from. */
CUresult meter_advance(struct meter *meter, size_t at);

CUresult distance_take(const struct device *device, const struct distance_args *args,
                       struct distance *found);

/* Relative L2, over the finite elements. */
static inline double distance_size(const struct distance *distance)
{
    return distance->squares > 0 ? __builtin_sqrt(distance->squares / distance->base_squares) : 0;
}

#endif
