/* Streams are queues of work, and events are marks in them. The legacy stream is one like any
 * other: it does not wait for blocking streams, so programs here create none. */
#include "tests/standin/internal.h"

#include <stdlib.h>

#define MAX_EVENTS 1024

struct CUevent_st {
    bool alive, is_timed;
    unsigned pending;
    uint64_t reached_ns;
    CUstream stream;
};

/* Slots are never reused, so that a stale handle is always noticed. */
static struct CUstream_st streams[64] = {{.alive = true}};
static struct CUevent_st events[MAX_EVENTS];
static size_t stream_count = 1, event_count;
static _Thread_local CUstream own_default;

static CUstream stream_add(void)
{
    if (stream_count == COUNT(streams))
        abort();
    streams[stream_count].alive = true;
    return &streams[stream_count++];
}

CUstream stream_find(CUstream handle)
{
    if (!handle || handle == CU_STREAM_LEGACY)
        return &streams[0];
    if (handle == CU_STREAM_PER_THREAD)
        return own_default && own_default->alive ? own_default : (own_default = stream_add());
    if (!handle->alive)
        driver_stale_handle();
    return handle->alive ? handle : NULL;
}

CUresult stream_submit(CUstream handle, const struct work *work)
{
    CUstream stream = stream_find(handle);
    if (!stream)
        return CUDA_ERROR_INVALID_HANDLE;
    if (stream->capture)
        return graph_append(stream->capture, work);
    struct work *copy = malloc(sizeof *copy);
    if (!copy)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *copy = *work;
    copy->follows_kernel = stream->first && stream->last->function;
    copy->activity.stream = (uint32_t)(stream - streams) + 1;
    *(stream->first ? &stream->last->next : &stream->first) = copy;
    stream->last = copy;
    return CUDA_SUCCESS;
}

static void event_reach(CUevent event)
{
    event->pending--;
    event->reached_ns = hardware.now_ns += event->is_timed ? STANDIN_EVENT_NS : 0;
}

/* Runs until the stream is empty or held up, or `until`, which may be null, is reached. */
static bool stream_run(CUstream stream, CUevent until)
{
    while (stream->first && !(until && !until->pending)) {
        struct work *work = stream->first;
        if (work->event)
            event_reach(work->event);
        else if (!work_run(work))
            return false;
        stream->first = work->next;
        free(work);
    }
    return true;
}

/* Other streams get their turn only when this one cannot finish without them. */
static bool stream_finishes(CUstream stream, CUevent until)
{
    if (stream_run(stream, until))
        return true;
    for (size_t i = 0; i < stream_count; i++)
        stream_run(&streams[i], NULL);
    return stream_run(stream, until);
}

CUresult stream_wait(CUstream handle)
{
    CUstream stream = stream_find(handle);
    if (!stream)
        return CUDA_ERROR_INVALID_HANDLE;
    while (!stream_finishes(stream, NULL))
        driver_yield();
    return hardware.fault;
}

void stream_wait_all(void)
{
    for (size_t i = 0; i < stream_count; i++)
        while (!stream_finishes(&streams[i], NULL))
            driver_yield();
}

bool stream_any_capturing(void)
{
    for (size_t i = 0; i < stream_count; i++)
        if (streams[i].capture)
            return true;
    return false;
}

void stream_reset(void)
{
    for (size_t i = 1; i < stream_count; i++)
        streams[i].alive = false;
    for (size_t i = 0; i < event_count; i++)
        events[i].alive = false;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    ENTER(NEED_CONTEXT);
    if (flags != CU_STREAM_NON_BLOCKING)
        return CUDA_ERROR_NOT_SUPPORTED;
    *stream = stream_add();
    return CUDA_SUCCESS;
}

/* As on a GPU, the work that is left in it still runs. */
CUresult cuStreamDestroy(CUstream stream)
{
    ENTER(NEED_CONTEXT);
    if (!stream_find(stream))
        return CUDA_ERROR_INVALID_HANDLE;
    stream->alive = false;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context)
{
    ENTER(NEED_CONTEXT);
    *context = context_primary();
    return stream_find(stream) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuStreamGetFlags(CUstream stream, unsigned *flags)
{
    ENTER(NEED_CONTEXT);
    *flags = CU_STREAM_NON_BLOCKING;
    return stream_find(stream) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuStreamQuery(CUstream handle)
{
    ENTER(NEED_NO_CAPTURE);
    CUstream stream = stream_find(handle);
    if (!stream)
        return CUDA_ERROR_INVALID_HANDLE;
    return stream_finishes(stream, NULL) && !hardware.behaviour.is_contended ? hardware.fault
                                                                             : CUDA_ERROR_NOT_READY;
}

CUresult cuStreamSynchronize(CUstream stream)
{
    ENTER(NEED_NO_CAPTURE);
    return stream_wait(stream);
}

CUresult cuStreamSynchronize_ptsz(CUstream stream)
{
    return cuStreamSynchronize(stream_per_thread(stream));
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    ENTER(NEED_CONTEXT);
    if (event_count == MAX_EVENTS)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *event = &events[event_count++];
    counters.events++;
    (*event)->alive = true;
    (*event)->is_timed = !(flags & CU_EVENT_DISABLE_TIMING);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event)
{
    ENTER(NEED_INIT);
    if (!event->alive)
        return driver_stale_handle();
    counters.events--;
    event->alive = false;
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream handle)
{
    ENTER(NEED_CONTEXT);
    CUstream stream = stream_find(handle);
    if (!event->alive || !stream)
        return driver_stale_handle();
    if (stream->capture) {
        counters.capture_violations++;
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    }
    event->pending++;
    event->stream = stream;
    return stream_submit(stream, &(struct work){.event = event});
}

CUresult cuEventQuery(CUevent event)
{
    ENTER(NEED_NO_CAPTURE);
    if (!event->alive)
        return driver_stale_handle();
    return !event->pending || stream_finishes(event->stream, event) ? CUDA_SUCCESS
                                                                    : CUDA_ERROR_NOT_READY;
}

CUresult cuEventSynchronize(CUevent event)
{
    ENTER(NEED_NO_CAPTURE);
    if (!event->alive)
        return driver_stale_handle();
    while (event->pending && !stream_finishes(event->stream, event))
        driver_yield();
    return hardware.fault;
}

/* Here alone work runs early: whatever the stream is given next then follows the event. */
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    (void)stream, (void)flags;
    return cuEventSynchronize(event);
}

CUresult cuStreamSetAttribute(CUstream stream, CUstreamAttrID id, const CUstreamAttrValue *value)
{
    (void)id;
    ENTER(NEED_CONTEXT);
    return stream_find(stream) && value ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuEventElapsedTime(float *ms, CUevent start, CUevent end)
{
    ENTER(NEED_CONTEXT);
    if (!start->alive || !end->alive)
        return driver_stale_handle();
    if (!start->is_timed || !end->is_timed || !start->stream || !end->stream)
        return CUDA_ERROR_INVALID_HANDLE;
    *ms = (float)((double)(int64_t)(end->reached_ns - start->reached_ns) / 1e6);
    return start->pending || end->pending ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data)
{
    CUresult result = cuStreamSynchronize(stream);
    if (!result)
        function(data);
    return result;
}
