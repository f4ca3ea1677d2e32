#ifndef KSHIM_ANALYZER_LOADING_LIVENESS_H
#define KSHIM_ANALYZER_LOADING_LIVENESS_H

#include "traces/records.h"

/* Whether a trace that has no end is still being written: its process runs on this host, or it is
 * from another and the file has only just changed. `host` may be null. */
bool trace_is_live(const struct trace_process *process, const char *host, const char *path);

#endif
