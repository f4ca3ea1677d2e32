/* Chooses the steps to examine, and runs shadow checks, cache timing, blame and candidates. Any
 * of these may pause the program, so after gate_return they need gate_yield first. */
#ifndef KSHIM_SHIM_EXAMINE_EXAMINE_H
#define KSHIM_SHIM_EXAMINE_EXAMINE_H

#include "shim/driver/device.h"
#include "shim/program/alteration.h"
#include "shim/program/graphs.h"
#include "shim/program/product.h"

struct examined {
    bool is_windowed; /* it should go to window_add once accepted */
    bool ends_window;
    struct shadowed {
        uint64_t launch; /* 0 unless its check is in hand */
        trace_id layer;
    } shadowed;
};

/* Throughout, `alteration` is what the what-ifs are about to do, or null. None of its launches has
 * been queued yet. */

/* Before the driver gets a launch, which has its id. */
struct examined examine_launch(struct device *device, const struct launch *launch, CUstream stream,
                               const struct alteration *alteration);

/* Whether a graph, whose nodes have their ids and names, is windowed. `nodes` gets copies of them,
 * for the caller to free. `alterations` is null, or has one for each node by rank: a library call's
 * `before` goes with its first kernel, and its `after` with its last. */
bool examine_graph(struct device *device, const struct graph *graph, CUstream stream,
                   const struct alteration *alterations, struct launch_list *nodes);

/* After either. */
void examine_launched(struct examined examined, bool was_graph, bool accepted);

/* Whether a library call's launches need to know their product. `shape` may be 0. */
bool examine_keeps_product(uint32_t shape);

/* Before a library call. True if examine_product_end must follow. */
bool examine_product(struct device *device, const struct product *product, uint64_t call,
                     trace_id layer, const struct alteration *alteration);
void examine_product_end(uint64_t call, trace_id layer, bool accepted);

/* Before a call that waits for the GPU, or launches a graph. */
void examine_barrier(void);

/* Before any other that uses or changes GPU memory. `event` is what the program does, in words. */
void examine_break(const char *event);

/* Gives scratch memory back if that needs no waiting. */
void examine_rest(void);

/* Gives it back even so. True if there was any. */
bool examine_release(void);

void examine_step_end(void);
void examine_finish(void);

#endif
