/* Cache timing of a kernel alone, and of a layer's or a whole window's launches together. */
#ifndef KSHIM_SHIM_EXAMINE_SPANS_H
#define KSHIM_SHIM_EXAMINE_SPANS_H

#include "shim/replay/window.h"

#define SPANS_KERNEL_RUNS 33 /* at least */

/* Each does nothing unless the settings ask for it. */
extern const struct stretch_job window_spans, layer_spans;
CUresult spans_time_kernel(const struct stretch *kernel);
void spans_skip_kernel(const struct launch *launch, const char *reason);

#endif
