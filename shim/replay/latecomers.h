/* The `__device__` variables of modules that first run after memory was saved. cuDNN compiles such
 * a module for each new length of a KV cache, so in every step. Theirs are constants in all but
 * name, and a variable that does change stops the replay. */
#ifndef KSHIM_SHIM_REPLAY_LATECOMERS_H
#define KSHIM_SHIM_REPLAY_LATECOMERS_H

#include "shim/driver/device.h"

struct latecomers {
    uint64_t last_serial; /* of the allocations that have been saved, here or by undo */
    uint64_t bytes;
    struct latecomer *first;
};

/* Copies those that have been found since the last call, before their kernels run. Fails for any
 * other new memory. */
const char *latecomers_take(struct latecomers *latecomers, const struct device *device);

/* These need the program paused. */
const char *latecomers_verify(const struct latecomers *latecomers, const struct device *device);
void latecomers_restore(const struct latecomers *latecomers, const struct device *device);

void latecomers_free(struct latecomers *latecomers);

#endif
