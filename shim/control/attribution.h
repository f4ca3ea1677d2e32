/* Ties times and checks to their launches' layers, and adds them to the layers' sums. */
#ifndef KSHIM_SHIM_CONTROL_ATTRIBUTION_H
#define KSHIM_SHIM_CONTROL_ATTRIBUTION_H

#include "traces/records.h"

/* On the writer's thread, with each record. */
void attribution_see(const struct trace_record *record);

#endif
