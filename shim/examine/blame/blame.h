/* Records the steps that are due for blame, and has each swept once it has made its output. The
 * calls mirror those of examine.h, and do nothing unless blame was asked for. */
#ifndef KSHIM_SHIM_EXAMINE_BLAME_BLAME_H
#define KSHIM_SHIM_EXAMINE_BLAME_BLAME_H

#include "shim/driver/device.h"
#include "shim/program/alteration.h"
#include "shim/program/nodes.h"

void blame_launch(struct device *device, const struct launch *launch, CUstream stream,
                  const struct alteration *alteration);
void blame_graph(struct device *device, const struct graph *graph, CUstream stream,
                 const struct alteration *alterations);
void blame_launched(bool accepted);

/* Whether blame_product_end must follow. */
bool blame_product(struct device *device, const struct product *product, uint64_t call,
                   trace_id layer, const struct alteration *alteration);
void blame_product_end(uint64_t call, bool accepted);

/* Sweeps a step that has made its output. */
void blame_barrier(void);

/* The same, but one that has not is given up. `event` completes "the program ...". */
void blame_break(const char *event);

void blame_step_end(void);
void blame_finish(void);

/* Whether its scratch memory must stay. */
bool blame_is_recording(void);

/* Whether the next launch may bring on a long pause, which a window should not span. */
bool blame_may_sweep(void);

#endif
