/* The path of a launch whose step is not sampled. It takes no lock, allocates nothing and makes no
 * system call: it adds to the thread's counter, and cuts a step where an opener's test holds.
 * Whatever it has not met before, it leaves to the dispatcher. */
#ifndef KSHIM_SHIM_HOOK_COUNTING_H
#define KSHIM_SHIM_HOOK_COUNTING_H

#include "shim/hook/call.h"
#include "shim/hook/route.h"
#include "shim/hook/session.h"
#include "shim/program/counters.h"

#define LARGE_UPLOAD_BYTES (256u << 10) /* it may bring weights */

/* What a call adds once the driver has accepted it. */
struct addend {
    uint32_t kernels, copies, memsets;
    bool waits;
    bool drains_own_stream;
};

/* Each is false if the call must be dispatched. Otherwise counting_end follows it. Streams are
 * explicit. */
bool counting_kernel(struct addend *addend, CUstream stream, struct glance glance,
                     const CUlaunchConfig *config);
bool counting_graph(struct addend *addend, CUstream stream, CUgraphExec exec);
bool counting_transfer(struct addend *addend, CUstream stream);
bool counting_wait(void);
void counting_end(const struct addend *addend, CUresult result);

/* Ends a thread's approach to the driver, which began when it set `is_in_driver`: it goes in if
 * `is_allowed`, and is otherwise outside again. */
bool counting_enter(struct counter *counter, CUstream stream, bool is_allowed);

/* The number by which a graph's landmark knows a stream; 0 for one that is not known. */
uint32_t counting_stream(CUstream stream);

/* Whether a library's product is counted, which lasts until pace.is_in_product is cleared. The
 * first needs no description of it, and so declines the one that tells a step's tokens. */
bool counting_product(const char *function, const void *a, const void *b);
bool counting_described_product(const struct product *product);

/* Inlined into each wrapper, where all but one case falls away, and `call` with it. */
__attribute__((always_inline)) static inline bool counting_begin(struct addend *addend,
                                                                 const struct call *call)
{
    CUstream stream = stream_explicit(call->stream, call->per_thread);
    struct glance glance = {call->function, call->params, call->extra, false};
    if (session_inside)
        return false;
    if (!pace.counter)
        return call->kind == CALL_KERNEL && route_is_open &&
               route_kernel(stream, glance, call->config);
    switch (call->kind) {
    case CALL_KERNEL:
        return counting_kernel(addend, stream, glance, call->config);
    case CALL_GRAPH:
        return counting_graph(addend, stream, call->exec);
    case CALL_COPY:
        *addend = (struct addend){.copies = 1,
                                  .waits = call->direction == TRACE_DOWNLOAD,
                                  .drains_own_stream = call_drains_own_stream(call, stream)};
        return !call->goes_any_way &&
               (call->direction != TRACE_UPLOAD || call->bytes < LARGE_UPLOAD_BYTES) &&
               counting_transfer(addend, stream);
    case CALL_MEMSET:
        addend->memsets = 1;
        return counting_transfer(addend, stream);
    case CALL_WAIT:
        *addend = (struct addend){.waits = true,
                                  .drains_own_stream = call_drains_own_stream(call, stream)};
        return counting_wait();
    default:
        return false;
    }
}

#endif
