/* A library's matrix product, whose launches come through the driver's hooks meanwhile. */
#ifndef KSHIM_SHIM_HOOK_WORK_PRODUCT_H
#define KSHIM_SHIM_HOOK_WORK_PRODUCT_H

#include "shim/hook/call.h"

/* The library call that this thread is in, if `id` is not 0. */
struct library_call {
    uint64_t id;
    struct naming naming;
    struct captured_product *kept; /* if it is being captured, or its launches need it */
    uint32_t shape;
    uint32_t kernels;
    bool shadowed;
    struct change *change;
    CUstream stream; /* these two are for the change */
    CUcontext context;
};

extern THREAD_STATE struct library_call library;

/* These take the gate themselves. work_product_end is needed only if work_product_begin, or
 * counting_product, returned true. */
bool work_product_wanted(void);
bool work_product_begin(const struct product *product);
void work_product_end(bool accepted);

/* An id for a call. It needs no gate. */
uint64_t work_product_take_id(void);

#endif
