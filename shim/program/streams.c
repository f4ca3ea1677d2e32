#include "shim/program/streams.h"

#include "shim/program/counters.h"
#include "shim/program/gate.h"

#include <stdlib.h>

struct stream {
    struct stream *next;
    CUstream handle; /* null once destroyed */
    CUcontext context;
    uint32_t thread; /* of a per-thread stream */
    uint32_t id;
    CUevent progress; /* stands in for a handle that other threads cannot query */
    bool busy, capturing;
    bool flags_known;
    unsigned flags;
};

static PROCESS_STATE struct {
    struct stream *first; /* most recently used first */
    uint32_t last_id;
    unsigned captures;
    bool incomplete;
} streams;

static bool handle_is_default(CUstream handle)
{
    return handle == CU_STREAM_LEGACY || handle == CU_STREAM_PER_THREAD;
}

static struct stream *stream_get(CUstream handle, CUcontext context)
{
    uint32_t thread = handle == CU_STREAM_PER_THREAD ? gate_thread() : 0;
    struct stream **link = &streams.first, *stream;
    while ((stream = *link) && (stream->handle != handle || stream->thread != thread ||
                                (handle_is_default(handle) && stream->context != context)))
        link = &stream->next;
    if (stream) {
        *link = stream->next;
    } else if ((stream = malloc(sizeof *stream))) {
        *stream = (struct stream){
            .handle = handle, .context = context, .thread = thread, .id = ++streams.last_id};
    } else {
        streams.incomplete = true;
        return NULL;
    }
    stream->next = streams.first;
    return streams.first = stream;
}

static void capturing_set(struct stream *stream, bool capturing)
{
    if (stream) {
        streams.captures += (unsigned)capturing - (unsigned)stream->capturing;
        stream->capturing = capturing;
        counters_bar(BAR_CAPTURE, streams.captures);
    }
}

static void stream_unlink(struct stream **link)
{
    struct stream *stream = *link;
    *link = stream->next;
    capturing_set(stream, false);
    free(stream);
}

uint32_t streams_id(CUstream handle, CUcontext context)
{
    const struct stream *stream = stream_get(handle, context);
    return stream ? stream->id : 0;
}

enum trace_stream_kind streams_kind(CUstream handle, CUcontext context)
{
    if (handle_is_default(handle))
        return handle == CU_STREAM_LEGACY ? TRACE_LEGACY : TRACE_BLOCKING;
    struct stream *stream = stream_get(handle, context);
    if (stream && !stream->flags_known)
        stream->flags_known = !cu.StreamGetFlags(handle, &stream->flags);
    return stream && stream->flags & CU_STREAM_NON_BLOCKING ? TRACE_NON_BLOCKING : TRACE_BLOCKING;
}

static void progress_record(struct stream *stream)
{
    if ((!stream->progress && cu.EventCreate(&stream->progress, CU_EVENT_DISABLE_TIMING)) ||
        cu.EventRecord(stream->progress, stream->handle))
        streams.incomplete = true;
}

/* A thread's own default stream goes with the thread. */
static bool stream_is_destroyed(const struct stream *stream)
{
    return !stream->handle ||
           (stream->thread && stream->progress && !gate_thread_lives(stream->thread));
}

static void destroyed_reap(void)
{
    for (struct stream **link = &streams.first; !streams.captures && *link;) {
        if (stream_is_destroyed(*link) && cu.EventQuery((*link)->progress) == CUDA_SUCCESS) {
            cu.EventDestroy((*link)->progress);
            stream_unlink(link);
        } else {
            link = &(*link)->next;
        }
    }
}

void streams_submitted(CUstream handle, CUcontext context)
{
    struct stream *stream = stream_get(handle, context);
    if (!stream)
        return;
    stream->busy = true;
    if (!stream->thread)
        return;
    if (!stream->progress)
        destroyed_reap();
    progress_record(stream);
    counters_see_own_stream();
}

void streams_assume_busy(void)
{
    for (const struct device *device = device_list(); device; device = device->next)
        stream_get(CU_STREAM_LEGACY, device->context);
    for (struct stream *stream = streams.first; stream; stream = stream->next)
        stream->busy |= !stream->thread;
}

/* A destroyed stream finishes its work, so an event has to watch for that. */
void streams_destroy(CUstream handle, CUcontext context)
{
    destroyed_reap();
    struct stream *stream = handle_is_default(handle) ? NULL : stream_get(handle, context);
    if (!stream)
        return;
    CUcontext owner, popped;
    if (stream_is_capturing(handle) || cu.StreamGetCtx(handle, &owner) ||
        (!streams.captures && cu.StreamQuery(handle) != CUDA_ERROR_NOT_READY) ||
        cu.CtxPushCurrent(owner)) {
        stream_unlink(&streams.first);
        return;
    }
    progress_record(stream);
    cu.CtxPopCurrent(&popped);
    stream->busy = true;
    stream->context = owner;
    stream->handle = NULL;
}

void streams_forget_context(CUcontext context)
{
    for (struct stream **link = &streams.first; *link;) {
        if ((*link)->context == context)
            stream_unlink(link);
        else
            link = &(*link)->next;
    }
}

static CUresult stream_query(const struct stream *stream)
{
    if (stream->progress)
        return cu.EventQuery(stream->progress);
    if (stream->handle != CU_STREAM_LEGACY)
        return cu.StreamQuery(stream->handle);
    CUcontext popped;
    CUresult result = cu.CtxPushCurrent(stream->context);
    if (!result) {
        result = cu.StreamQuery(stream->handle);
        cu.CtxPopCurrent(&popped);
    }
    return result;
}

CUresult streams_query(void)
{
    if (streams.incomplete)
        return CUDA_ERROR_OUT_OF_MEMORY;
    for (struct stream *stream = streams.first; stream; stream = stream->next) {
        CUresult result = stream->busy ? stream_query(stream) : CUDA_SUCCESS;
        if (result)
            return result;
        stream->busy = false;
    }
    destroyed_reap();
    return CUDA_SUCCESS;
}

static bool capture_active(CUstream handle)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    cu.StreamGetCaptureInfo(handle, &status, NULL, NULL, NULL, NULL, NULL);
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void streams_expect_capture(CUstream handle, CUcontext context)
{
    capturing_set(stream_get(handle, context), true);
}

void streams_check_capture(CUstream handle, CUcontext context)
{
    struct stream *stream = stream_get(handle, context);
    if (stream && stream->capturing)
        capturing_set(stream, capture_active(handle));
}

bool streams_any_capturing(void)
{
    return streams.captures || streams.incomplete;
}

/* Asks the driver, since a stream also joins a capture by waiting for one of its events. */
bool stream_is_capturing(CUstream handle)
{
    return streams_any_capturing() && handle != CU_STREAM_LEGACY && capture_active(handle);
}

CUgraphNode stream_captured_node(CUstream handle)
{
    CUstreamCaptureStatus status;
    const CUgraphNode *nodes = NULL;
    const CUgraphEdgeData *edges;
    size_t count = 0;
    CUresult result = cu.StreamGetCaptureInfo(handle, &status, NULL, NULL, &nodes, &edges, &count);
    return !result && status == CU_STREAM_CAPTURE_STATUS_ACTIVE && count == 1 ? nodes[0] : NULL;
}
