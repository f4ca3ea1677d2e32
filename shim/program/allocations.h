/* The memory that the program's kernels can reach, sorted by address. */
#ifndef KSHIM_SHIM_PROGRAM_ALLOCATIONS_H
#define KSHIM_SHIM_PROGRAM_ALLOCATIONS_H

#include "shim/driver/driver.h"

enum memory_kind {
    MEMORY_DEVICE,
    MEMORY_POOL,   /* stream-ordered */
    MEMORY_MAPPED, /* one chunk of a virtual range; a tensor may run on into the next */
    MEMORY_GLOBAL, /* a `__device__` variable */
    MEMORY_MANAGED,
    MEMORY_HOST,
    MEMORY_IMPORTED,
    MEMORY_OPAQUE, /* mapped from a handle that cannot be read plainly, such as a multicast one */
};

struct allocation {
    uint64_t address, bytes;
    enum memory_kind kind;
    CUcontext owner; /* null if it outlives contexts */
    uint64_t backing;
    bool exported;
    uint64_t serial; /* tells it from others that have had its address */

    /* Undo's notes. */
    bool wanted;     /* it changed while it was not saved */
    bool is_staging; /* host memory that copies have come from or gone to */
    bool save_whole; /* what passed for a weight in it changed */
    uint64_t used_in_step, saved_in_window;
    uint64_t downloaded_in_window; /* so it changes, and no replay reads the change */
};

/* A pointer to an allocation lasts until one is added or removed. */
struct allocation *allocations_find(uint64_t address);
struct allocation *allocations_list(size_t *count);

/* Replaces whatever it overlaps. A mapping takes its kind from `backing`. */
void allocations_add(struct allocation allocation);

/* Removes what starts in the range, or just at `address` if `bytes` is 0. */
void allocations_remove(uint64_t address, uint64_t bytes);
void allocations_remove_owned(CUcontext owner);
void allocations_remove_globals(void);

/* The serial of the last that was added. */
uint64_t allocations_newest(void);

/* Whether an allocation could not be listed for want of memory. */
bool allocations_incomplete(void);

/* How many bytes lie at and after `address`, through adjoining chunks. */
uint64_t allocations_reach(uint64_t address);

/* Whether the memory is this process's alone and on a GPU, so that undo may write to it. */
bool allocation_is_private(const struct allocation *allocation);

void allocations_export(uint64_t address, uint64_t bytes);

/* Physical memory, by the handle that cuMemMap takes. */
void backing_add(uint64_t handle, enum memory_kind kind);
void backing_remove(uint64_t handle);
void backing_export(uint64_t handle);

#endif
