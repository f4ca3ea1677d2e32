/* A launch as a value: a kernel, copy or memset with all that is needed to give it again. */
#ifndef KSHIM_SHIM_PROGRAM_LAUNCH_H
#define KSHIM_SHIM_PROGRAM_LAUNCH_H

#include "shim/program/kernels.h"

struct launch {
    enum trace_launch_kind kind;
    uint64_t id; /* in the trace */
    trace_id layer;

    /* A kernel. `kernel` is null if the driver would not describe it. */
    struct kernel *kernel;
    CUfunction function;
    CUlaunchConfig config;
    uint64_t *words; /* its parameters as the GPU gets them, padded with zeros */
    size_t word_count;

    /* A copy or memset. Only a plain one within device memory has a `source` or `element_bytes`. */
    uint64_t address, source, bytes;
    uint32_t value, element_bytes;
};

static inline enum trace_launch_kind launch_direction(bool from_host, bool to_host)
{
    return from_host == to_host ? TRACE_COPY : from_host ? TRACE_UPLOAD : TRACE_DOWNLOAD;
}

/* Takes copies of the parameters, in either form, and of the attributes. If that fails, `kernel`
 * is left null. */
void launch_init_kernel(struct launch *launch, CUfunction function, const CUlaunchConfig *config,
                        bool cooperative, void **params, void **extra);
void launch_free(struct launch *launch);

/* The fields of its trace record that it knows by itself. */
struct trace_launch launch_describe(const struct launch *launch);

/* Equal for launches of one kernel on one grid with the same memory. */
uint64_t launch_signature(const struct launch *launch);

CUresult launch_submit(const struct launch *launch, CUstream stream);

#endif
