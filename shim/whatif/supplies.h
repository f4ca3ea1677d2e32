/* What an alteration needs on the GPU. Each of these pauses the program only when it has to load or
 * allocate, and returns null or why it could not. */
#ifndef KSHIM_SHIM_WHATIF_SUPPLIES_H
#define KSHIM_SHIM_WHATIF_SUPPLIES_H

#include "config/references.h"
#include "shim/driver/device.h"

/* Waits until the GPU is idle. */
const char *supplies_pause(struct device *device);

const char *supplies_kernels(struct device *device);

/* After this, twin_launch_make needs no pause. */
const char *supplies_twin(struct device *device, const struct reference *reference);

/* Memory for work on this stream, which no other thread gets until supplies_return. */
const char *supplies_scratch(uint64_t *address, struct device *device, CUstream stream,
                             uint64_t bytes);

/* The calling thread has queued all that uses its scratch memory. */
void supplies_return(void);

#endif
