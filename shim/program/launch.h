/* A launch as a value: a kernel, copy or memset with all that is needed to give it again. */
#ifndef KSHIM_SHIM_PROGRAM_LAUNCH_H
#define KSHIM_SHIM_PROGRAM_LAUNCH_H

#include "shim/program/kernels.h"
#include "shim/program/product.h"

struct naming {
    trace_id layer;
    bool open_ended; /* the launch may also read the weights that follow the layer's in memory */
};

/* Where in the program a launch was made, or captured. */
struct origin {
    trace_id stack, range;
    const struct captured_product
        *product; /* that it is part of: known for a graph's node, and for what is to be timed */
};

struct launch {
    enum trace_launch_kind kind;
    uint64_t id, call;            /* in the trace */
    uint32_t shape;               /* likewise */
    bool opens_call, closes_call; /* set only on a node that is to be checked */
    struct naming naming;
    struct origin origin;

    /* A kernel. `kernel` is null if the driver would not describe it. */
    struct kernel *kernel;
    CUfunction function;
    CUlaunchConfig config;
    uint64_t *words; /* its parameters as the GPU gets them, padded with zeros */
    size_t word_count;

    /* A copy or memset. Only a plain one has a `source` or `element_bytes`. */
    uint64_t address, source, bytes;
    uint32_t value, element_bytes;
};

struct launch_list {
    struct launch *items;
    size_t count;
};

static inline enum trace_launch_kind launch_direction(bool from_host, bool to_host)
{
    return from_host == to_host ? TRACE_COPY : from_host ? TRACE_UPLOAD : TRACE_DOWNLOAD;
}

/* Takes copies of the parameters, in either form, and of the attributes. If that fails, `kernel`
 * is left null. */
void launch_init_kernel(struct launch *launch, CUfunction function, const CUlaunchConfig *config,
                        bool cooperative, void **params, void **extra);

/* The packed parameters that `extra` points to, or null. */
const void *launch_extra_buffer(void *const *extra, size_t *bytes);

/* These fail when memory is short, and leave nothing to free. */
bool launch_copy(struct launch *copy, const struct launch *launch);
bool launch_list_copy(struct launch_list *copy, const struct launch_list *list);
void launch_free(struct launch *launch);
void launch_list_free(struct launch_list *list);

/* The fields of its trace record that it knows by itself. */
struct trace_launch launch_describe(const struct launch *launch);

/* Equal for launches of one kernel on one grid with the same memory. */
uint64_t launch_signature(const struct launch *launch);

/* The lowest word of its parameters that points at the program's memory, at or above `address`;
 * UINT64_MAX if there is none. */
uint64_t launch_pointer_from(const struct launch *launch, uint64_t address);

/* The host's end of a copy, or 0. */
static inline uint64_t launch_host_end(const struct launch *launch)
{
    return launch->kind == TRACE_UPLOAD     ? launch->source
           : launch->kind == TRACE_DOWNLOAD ? launch->address
                                            : 0;
}

static inline uint64_t launch_blocks(const struct launch *launch)
{
    return (uint64_t)launch->config.gridDimX * launch->config.gridDimY * launch->config.gridDimZ;
}

/* A download is left out: the host has had its result. */
CUresult launch_submit(const struct launch *launch, CUstream stream);
CUresult launches_submit(const struct launch *launches, size_t count, CUstream stream);

#endif
