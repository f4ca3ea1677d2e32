/* What is done with the kernels of a window as they are run again. */
#ifndef KSHIM_SHIM_EXAMINE_JOB_H
#define KSHIM_SHIM_EXAMINE_JOB_H

#include "shim/replay/window.h"

/* Twins with the same parameters, reruns, cache timing and candidates, as far as they were asked
 * for. */
extern const struct window_job eager_job;

/* A graph runs once, whole, so its shadow checks are of the replayed nodes too. */
extern const struct window_job graph_job;

/* Shadow checks alone, of the nodes that rotation.h takes. */
extern const struct window_job sample_job;

/* Candidates alone, in a step that is not otherwise examined. */
extern const struct window_job trial_job;

/* Whether eager_job has anything to do with the kernel. */
bool job_replays(const struct launch *launch);

#endif
