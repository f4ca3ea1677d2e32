/* Checks a library's matrix product: the reference runs into scratch memory, the program's call
 * runs as it would, and the two are compared on the GPU. The program's memory is only read. */
#ifndef KSHIM_SHIM_REPLAY_SHADOW_H
#define KSHIM_SHIM_REPLAY_SHADOW_H

#include "shim/driver/device.h"
#include "shim/program/product.h"
#include "traces/records.h"

/* Makes room for the product's reference, ahead of what would take all memory. */
const char *shadow_reserve(struct device *device, const struct product *product);

/* Before the library is called. */
const char *shadow_begin(struct device *device, const struct product *product, uint64_t call,
                         trace_id layer);

/* After it has accepted the call that shadow_begin passed. */
const char *shadow_finish(uint64_t call);

/* Drops that call's check or, given 0, whichever is in hand. */
void shadow_cancel(uint64_t call);

bool shadow_pending(void);

#endif
