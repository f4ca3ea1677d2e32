/* kshim's own things in one CUDA context: a stream, its kernels and scratch memory. All of it is
 * guarded by the gate. */
#ifndef KSHIM_SHIM_DRIVER_DEVICE_H
#define KSHIM_SHIM_DRIVER_DEVICE_H

#include "kernels/marks.h"
#include "kernels/ops.h"
#include "shim/driver/driver.h"

#define DEVICE_MAILBOX_BYTES (64u << 10)
#define DEVICE_TIMERS 32

enum own_kernel {
    OWN_COMPARE,
    OWN_FLUSH,
    OWN_PAGES_SUM,
    OWN_PAGES_COPY,
    OWN_CHANGES,
    OWN_MARKS_FILL,
    OWN_MARKS_COUNT,
    OWN_MARKS_PACK,
    OWN_ALTER,
    OWN_DISTANCE,
    OWN_INJECT,
    OWN_DIVERGENCE,
    OWN_HOLD,
    OWN_LATENCY,
    OWN_PEAK,
    OWN_FIRST_OP,
    OWN_KERNELS = OWN_FIRST_OP + OP_COUNT,
};

enum scratch_use {
    SCRATCH_SHADOW,
    SCRATCH_TWIN,
    SCRATCH_RERUN,
    SCRATCH_FLUSH,
    SCRATCH_GAUGES,
    SCRATCH_ANSWER,
    SCRATCH_INPUTS,
    SCRATCH_PAGES,
    SCRATCH_IMAGES,
    SCRATCH_TAPE_PAGES,
    SCRATCH_TAPE_IMAGES,
    SCRATCH_BASELINES,
    SCRATCH_ERRORS,
    SCRATCH_HOST_IMAGES, /* from here on, pinned host memory */
    SCRATCH_TAPE_HOST_IMAGES,
    SCRATCH_USES,
};

struct scratch {
    CUdeviceptr address;
    uint64_t bytes;
};

/* Scratch memory that is never given back, because launches that use it may be run again. */
struct lasting {
    struct lasting *next;
    CUdeviceptr address;
    uint64_t bytes;
    uint32_t stream, thread; /* for its user: whose it is */
    uint64_t step;           /* and when it was last used */
};

struct device {
    struct device *next;
    CUcontext context;
    unsigned long long context_id;
    CUdevice ordinal;
    CUstream stream; /* never waits for the program's streams; null until device_prepare */
    CUevent fence;
    CUevent timers[DEVICE_TIMERS];
    void *mailbox; /* pinned, for small reads */
    CUfunction kernels[OWN_KERNELS];
    bool kernels_tried;
    CUresult kernels_result;
    struct scratch scratch[SCRATCH_USES];
    struct lasting *lasting;
    struct stamp_ring *stamps; /* null if it has none */
    bool stamps_tried;
};

/* The calling thread's context, or null if it has none. `is_new` may be null. */
struct device *device_current(bool *is_new);

/* The first of all contexts; follow `next`. */
struct device *device_list(void);

/* Unlinks and returns a context that no longer exists, or null. `destroyed` may be null. */
struct device *device_take_dead(CUcontext destroyed);

int device_attribute(const struct device *device, CUdevice_attribute attribute);

/* Pinning memory can hold up other streams, so call this only where the program is allocating
 * anyway, or when the GPU is idle. */
CUresult device_prepare(struct device *device);

/* What follows may wait for the whole GPU: drain it first. */

CUresult device_load_kernels(struct device *device);
CUresult device_create_timers(struct device *device);

/* How large one scratch buffer may become: within `limit` for all of them together, and leaving
 * the program at least as much memory as kshim takes. */
uint64_t device_room(const struct device *device, enum scratch_use use, uint64_t limit);

/* Grows a scratch buffer to `bytes` at least, losing what it held. */
CUresult device_reserve(struct device *device, enum scratch_use use, uint64_t bytes);
void device_free(struct device *device, enum scratch_use use);

/* Null if there is no room for it, as device_room counts that. */
struct lasting *device_add_lasting(struct device *device, uint64_t bytes, uint64_t limit);

/* The first that has any scratch memory, or null. */
struct device *device_holding_scratch(void);
bool device_owns(const struct device *device, CUdeviceptr address);
void device_release(struct device *device);

/* Queues one of our kernels, whose only parameter is `*args`, on our stream. */
CUresult device_launch(const struct device *device, enum own_kernel kernel, uint64_t blocks,
                       const void *args);
CUresult device_launch_shaped(const struct device *device, enum own_kernel kernel, uint64_t blocks,
                              unsigned threads, const void *args);
CUresult device_mark(const struct device *device, enum own_kernel kernel,
                     const struct marks_args *args);

/* Copies on our stream, in any direction, and waits for it. */
CUresult device_copy(const struct device *device, uint64_t to, uint64_t from, uint64_t bytes);

#endif
