/* Records how much work the launches of a window are, where their op is known. */
#ifndef KSHIM_SHIM_EXAMINE_WORKLOAD_H
#define KSHIM_SHIM_EXAMINE_WORKLOAD_H

#include "shim/driver/device.h"
#include "shim/program/launch.h"

/* The program must be paused. Without `of_all`, only for those that a candidate is to be tried on.
 */
void workload_record(const struct device *device, const struct launch_list *all, bool of_all);

#endif
