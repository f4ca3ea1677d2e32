/* How often each shape occurs, in which steps, and how long it takes there. */
#ifndef KSHIM_ANALYZER_AB_WORKLOAD_H
#define KSHIM_ANALYZER_AB_WORKLOAD_H

#include "analyzer/ab/run.h"

/* A kernel launch that has a shape. */
struct ab_launch {
    uint64_t id, step, call;
    uint32_t shape;
    bool in_graph;
};

/* What is needed only while a trace is loaded. Starts out zeroed. */
struct ab_workload {
    VECTOR(struct ab_launch) launches;
    VECTOR(struct trace_sample) samples; /* those of trials, with TRACE_COLD or TRACE_HOT */
    VECTOR(struct trace_discard) discards;
};

/* Sets the run's `steps` and `uses`, and its shapes' counts and times. Comes after summary_add.
 * Frees the workload. */
void ab_workload_measure(struct ab_workload *workload, struct ab_run *run,
                         const struct recording *recording);

#endif
