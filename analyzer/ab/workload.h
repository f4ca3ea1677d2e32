/* How often each shape occurs, in which steps, and how long it takes there. */
#ifndef KSHIM_ANALYZER_AB_WORKLOAD_H
#define KSHIM_ANALYZER_AB_WORKLOAD_H

#include "analyzer/ab/run.h"

/* A kernel launch that has a shape. */
struct ab_launch {
    uint64_t id, step, call;
    uint32_t shape;
    bool in_graph, tried;
};

/* The launches of an occurrence that a trial names. */
struct ab_tried {
    uint32_t shape;
    uint64_t first_launch, last_launch;
};

/* What is needed only while a trace is loaded. Starts out zeroed. */
struct ab_workload {
    VECTOR(struct ab_launch) launches;
    VECTOR(struct ab_tried) tried;
    struct index tried_index;
};

/* For every record of a trial, even one that a later one replaces. */
void ab_workload_add_tried(struct ab_workload *workload, uint32_t shape,
                           const struct trace_trial *trial);

/* Sets the run's `steps` and `uses`, and its shapes' counts and times. Comes after summary_add.
 * Frees the workload. */
void ab_workload_measure(struct ab_workload *workload, struct ab_run *run,
                         const struct recording *recording);

#endif
