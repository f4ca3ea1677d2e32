/* The code of the user's twins and candidates: read and compiled once, then loaded into each
 * context. */
#ifndef KSHIM_SHIM_EXAMINE_TWIN_CODE_H
#define KSHIM_SHIM_EXAMINE_TWIN_CODE_H

#include "config/references.h"
#include "shim/driver/device.h"
#include "shim/program/kernels.h"

struct twin_function {
    CUfunction handle;
    const struct kernel *kernel;

    /* From Triton's metadata, or 0. The pointers come after its own parameters, and are null. */
    unsigned threads, shared, scratch_pointers;
};

extern const char TWIN_CODE_PENDING[];

/* Once, after setup_read, with no lock held. What fails is reported here. */
void twin_code_prepare(void);

/* The program must be paused. */
const char *twin_code_load(struct twin_function *function, const struct device *device,
                           const struct reference *reference);

#endif
