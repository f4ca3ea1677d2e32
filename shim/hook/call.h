/* One of the program's driver calls, as its wrapper describes it to the dispatcher. */
#ifndef KSHIM_SHIM_HOOK_CALL_H
#define KSHIM_SHIM_HOOK_CALL_H

#include "shim/examine/examine.h"
#include "shim/program/allocations.h"
#include "shim/program/graphs.h"
#include "shim/timing/stamped_graphs.h"

enum call_kind {
    CALL_INIT,
    CALL_LOOKUP,
    CALL_KERNEL,
    CALL_COPY,
    CALL_MEMSET,
    CALL_GRAPH,
    CALL_OPAQUE, /* other work in a stream */
    CALL_WAIT,
    CALL_BARRIER, /* it only has to close the window */
    CALL_ALLOCATE,
    CALL_FREE,
    CALL_BACKING,
    CALL_RELEASE_BACKING,
    CALL_EXPORT,
    CALL_MEMORY_QUERY,
    CALL_SURFACE,
    CALL_BEGIN_CAPTURE,
    CALL_END_CAPTURE,
    CALL_INSTANTIATE,
    CALL_UPDATE_GRAPH,
    CALL_UPDATE_NODE,
    CALL_ENABLE_NODE,
    CALL_DESTROY_GRAPH,
    CALL_DESTROY_STREAM,
    CALL_UNLOAD,
    CALL_DESTROY_CONTEXT,
    CALL_WATCHED, /* it matters only to --audit, and nothing else hears of it */
};

struct call {
    enum call_kind kind;
    bool per_thread; /* a null stream is the thread's own */
    CUstream stream;

    CUfunction function;
    const CUlaunchConfig *config;
    bool cooperative;
    void **params, **extra;

    enum trace_launch_kind direction;
    bool goes_any_way; /* only its addresses tell an upload or a download from a copy */
    enum memory_kind memory;
    uint64_t address, source, bytes, handle;
    const void *host; /* the host's end of a copy, where the function says which that is */
    uint32_t value, element_bytes;
    const size_t *pitch; /* then `bytes` counts rows */
    void *allocated;     /* where the driver leaves a new address or handle, of 8 bytes */

    CUgraphExec exec;
    CUgraph graph;
    CUgraphNode node;
    const CUgraph *captured_graph;
    struct node_update update;
    CUcontext destroyed;

    enum trace_act_kind act; /* of a CALL_WAIT or a CALL_WATCHED */
    bool is_blocking;        /* it is the form of a copy or a free that may wait */
    CUevent event, start_event;
    const float *milliseconds;
    const CUlaunchAttributeValue *attribute; /* `value` says which */

    /* The dispatcher's own. */
    CUcontext context; /* the current one */
    struct device *device;
    uint32_t stream_id;
    bool captured, retried;
    bool is_ignored;  /* kshim is paused */
    bool is_recorded; /* or else only counted */
    bool is_numbered; /* a graph's nodes have their ids and names */
    struct stamping stamping;
    struct understudy understudy;
    struct examined examined;
    struct launch launch;
    struct sighting sighting;
    struct launch_list nodes; /* of a graph that is examined */
    uint64_t step, since;
    struct change *change;     /* that the what-ifs make to a kernel */
    struct unrolled *unrolled; /* or to a graph */
    bool is_substituted;       /* kshim has given the work, so the call must not be forwarded */
    CUresult substitute_result;
};

/* Whether it leaves the thread's own default stream idle. `stream` is the call's, made explicit. */
static inline bool call_drains_own_stream(const struct call *call, CUstream stream)
{
    if (call->kind == CALL_WAIT && call->act != TRACE_ACT_STREAM_DONE)
        return call->act == TRACE_ACT_CONTEXT_DONE;
    return stream == CU_STREAM_PER_THREAD &&
           (call->kind == CALL_WAIT || (call->is_blocking && call->direction == TRACE_DOWNLOAD));
}

#endif
