/* The layers and steps that were timed as one, each beside its time in the run. */
#ifndef KSHIM_ANALYZER_TIMING_SPAN_SUMS_H
#define KSHIM_ANALYZER_TIMING_SPAN_SUMS_H

#include "analyzer/timing/peers.h"

/* The spans of one layer, or the windows, in one examined step. A time that one of them lacks is
 * UNMEASURED in the sum. */
struct span_sum {
    const char *name; /* null for the windows */
    uint64_t trace, pid, step;
    uint32_t group;
    uint64_t parts, launches, step_launches;
    struct run_time run;
    struct median_time times[2][CACHE_STATES]; /* as in `struct timed_span` */
};

/* Starts out zeroed. */
struct span_sums {
    VECTOR(struct span_sum) all; /* by trace, and then by first launch */
    struct index index, names;
};

/* `trace` tells this recording from the others. */
void span_sums_add(struct span_sums *sums, const struct peers *peers, uint64_t trace);
void span_sums_free(struct span_sums *sums);

/* Adds the counts and times. */
void span_sum_merge(struct span_sum *sum, const struct span_sum *more);

#endif
