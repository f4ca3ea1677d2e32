/* What a kernel can change besides the memory that its parameters reach, read from the machine
 * code that the driver loads. These need no gate. */
#ifndef KSHIM_SHIM_PROGRAM_CUBINS_H
#define KSHIM_SHIM_PROGRAM_CUBINS_H

#include "shim/driver/base.h"

/* Kept for the life of the process. */
struct cubin {
    uint64_t key;
    size_t global_count;
    char *globals[]; /* the names of its `__device__` variables */
};

/* One of the cubins that define a kernel of some name. Never changed once it is listed. */
struct definition {
    const struct definition *next;
    const struct cubin *cubin;
    bool has_effects; /* it calls printf, malloc or the device runtime */
};

void cubins_add(const void *image, size_t size);

/* By the key of the kernel's name, newest first. Null if no cubin was seen to define it. */
const struct definition *cubins_find(uint64_t name_key);

#endif
