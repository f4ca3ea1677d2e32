/* The Prometheus file of KSHIM_METRICS, if that is set. */
#ifndef KSHIM_SHIM_CONTROL_METRICS_H
#define KSHIM_SHIM_CONTROL_METRICS_H

#include "traces/records.h"

/* Before the writer's thread begins. */
void metrics_start(void);

/* The rest are for that thread, or for after it has ended. */

bool metrics_wants(const struct trace_record *record);
void metrics_see(const struct trace_record *record);

/* Replaces the file if that is due, or `now`. */
void metrics_update(bool now);
void metrics_finish(void);

/* Records that the writer or CUPTI lost. It is known with or without a file. */
uint64_t metrics_dropped(void);

/* "" if no file is being written. */
const char *metrics_path(void);

#endif
