/* Learns, from the steps that are followed launch by launch, a cheap test for where each kind of
 * step begins, and whether that test can be trusted to cut steps by itself. */
#ifndef KSHIM_SHIM_PROGRAM_OPENERS_H
#define KSHIM_SHIM_PROGRAM_OPENERS_H

#include "shim/program/landmarks.h"

/* A kernel launch, library call or graph launch that is being placed in a step. */
struct arrival {
    struct glance glance;
    struct cue cue;
    const struct sighting *sighting; /* of a graph: its first with a weight, or an empty one */
    const struct launch *launch;     /* of a kernel */
    uint64_t nodes;                  /* of a graph */
};

/* One that holds for this launch, and for its like in later steps. */
struct opener_test opener_test_of(const struct arrival *arrival);

/* A step begins with this. Null when there are too many openers, or memory is short. */
struct opener *openers_learn(const struct arrival *arrival);

/* Its test held in the middle of a step. */
void opener_misfired(struct opener *opener, struct landmark *landmark);

/* A step that it opened has been followed to its end. */
void opener_confirm(struct opener *opener);

#endif
