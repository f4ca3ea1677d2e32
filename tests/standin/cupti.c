/* A stand-in for CUPTI: one subscriber, callbacks on entry to the calls that give the GPU work and
 * on loading a cubin, and activity records in buffers that are delivered, when full or flushed, to
 * whoever registered last.
 *
 * With STANDIN_CUPTI=invalid, three kernels in ten get bad times. With STANDIN_CUPTI=stalled, each
 * record takes a buffer, and only a forced flush delivers any. */
#include "tests/standin/standin.h"

#include <cupti.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define NAME(symbol) [CUPTI_DRIVER_TRACE_CBID_##symbol] = #symbol

static const char *const names[CUPTI_DRIVER_TRACE_CBID_SIZE] = {
    NAME(cuInit),
    NAME(cuLaunchKernel),
    NAME(cuLaunchKernel_ptsz),
    NAME(cuLaunchKernelEx),
    NAME(cuLaunchKernelEx_ptsz),
    NAME(cuLaunchCooperativeKernel),
    NAME(cuLaunchCooperativeKernel_ptsz),
    NAME(cuGraphLaunch),
    NAME(cuMemcpyAsync),
    NAME(cuMemcpyHtoD_v2),
    NAME(cuMemcpyDtoH_v2),
    NAME(cuMemcpyDtoDAsync_v2),
    NAME(cuMemsetD8Async),
    NAME(cuMemsetD16Async),
    NAME(cuMemsetD32Async),
};

union record {
    CUpti_Activity any;
    CUpti_ActivityKernel9 kernel;
    CUpti_ActivityMemcpy5 copy;
    CUpti_ActivityMemset4 fill;
};

static _Atomic CUpti_CallbackFunc callback;
static void *callback_data;
static atomic_bool calls_enabled[CUPTI_DRIVER_TRACE_CBID_SIZE], modules_enabled;
static atomic_bool kinds_enabled[CUPTI_ACTIVITY_KIND_COUNT];
static CUpti_BuffersCallbackRequestFunc buffer_request;
static CUpti_BuffersCallbackCompleteFunc buffer_complete;

static bool gives_invalid, is_stalled;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer {
    uint8_t *bytes;
    size_t size, filled;
} buffers[4096];
static size_t buffer_count, dropped_count;

static void call_entered(const char *symbol, uint32_t correlation)
{
    CUpti_CallbackData data = {
        .callbackSite = CUPTI_API_ENTER, .functionName = symbol, .correlationId = correlation};
    CUpti_CallbackFunc subscriber = callback;
    for (CUpti_CallbackId id = 0; subscriber && id < CUPTI_DRIVER_TRACE_CBID_SIZE; id++)
        if (names[id] && calls_enabled[id] && strcmp(names[id], symbol) == 0)
            subscriber(callback_data, CUPTI_CB_DOMAIN_DRIVER_API, id, &data);
}

/* The cubin is valid only during the callback, so it gets a copy that goes away. */
static void module_loaded(const void *cubin, size_t bytes)
{
    CUpti_CallbackFunc subscriber = callback;
    char *copy = subscriber && modules_enabled ? malloc(bytes) : NULL;
    if (!copy)
        return;
    CUpti_ModuleResourceData module = {.cubinSize = bytes, .pCubin = memcpy(copy, cubin, bytes)};
    CUpti_ResourceData data = {.resourceDescriptor = &module};
    cuCtxGetCurrent(&data.context);
    subscriber(callback_data, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_MODULE_LOADED, &data);
    explicit_bzero(copy, bytes);
    free(copy);
}

#define COMMON_FIELDS(activity)                                                                    \
    .start = (activity)->start_ns, .end = (activity)->end_ns, .streamId = (activity)->stream,      \
    .correlationId = (activity)->correlation, .graphNodeId = (activity)->graph_node,               \
    .graphId = (uint32_t)((activity)->graph_node >> 32)

static union record record_of(const struct standin_activity *activity)
{
    static const uint8_t copy_kinds[] = {
        [STANDIN_UPLOAD] = CUPTI_ACTIVITY_MEMCPY_KIND_HTOD,
        [STANDIN_DOWNLOAD] = CUPTI_ACTIVITY_MEMCPY_KIND_DTOH,
        [STANDIN_COPY] = CUPTI_ACTIVITY_MEMCPY_KIND_DTOD,
    };
    if (activity->kind == STANDIN_KERNEL)
        return (union record){.kernel = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                         .name = activity->name,
                                         COMMON_FIELDS(activity)}};
    if (activity->kind == STANDIN_MEMSET)
        return (union record){.fill = {.kind = CUPTI_ACTIVITY_KIND_MEMSET,
                                       .bytes = activity->bytes,
                                       COMMON_FIELDS(activity)}};
    return (union record){.copy = {.kind = CUPTI_ACTIVITY_KIND_MEMCPY,
                                   .copyKind = copy_kinds[activity->kind],
                                   .bytes = activity->bytes,
                                   COMMON_FIELDS(activity)}};
}

static void buffers_deliver(void)
{
    for (size_t i = 0; i < buffer_count; i++)
        buffer_complete(NULL, 0, buffers[i].bytes, buffers[i].size, buffers[i].filled);
    buffer_count = 0;
}

static struct buffer *buffer_with_room(void)
{
    struct buffer *last = buffer_count && !is_stalled ? &buffers[buffer_count - 1] : NULL;
    if (last && last->size - last->filled >= sizeof(union record))
        return last;
    if (last)
        buffers_deliver();
    if (buffer_count == sizeof buffers / sizeof *buffers)
        abort();
    struct buffer *fresh = memset(&buffers[buffer_count], 0, sizeof *fresh);
    buffer_request(&fresh->bytes, &fresh->size, &(size_t){0});
    buffer_count += fresh->bytes != NULL;
    return fresh->bytes ? fresh : NULL;
}

static void times_spoil(CUpti_ActivityKernel9 *kernel)
{
    static unsigned count;
    switch (count++ % 10) {
    case 0:
        kernel->end = 0;
        break;
    case 1:
        kernel->start = kernel->end = 0;
        break;
    case 2:
        kernel->end += 1ULL << 60;
        break;
    default:
        break;
    }
}

static void activity_ended(const struct standin_activity *activity)
{
    if (activity->graph_node && kinds_enabled[CUPTI_ACTIVITY_KIND_MEMCPY2])
        abort(); /* the real one may kill the context */
    union record record = record_of(activity);
    if (!kinds_enabled[record.any.kind])
        return;
    if (gives_invalid && activity->kind == STANDIN_KERNEL)
        times_spoil(&record.kernel);
    pthread_mutex_lock(&lock);
    struct buffer *buffer = buffer_with_room();
    if (buffer) {
        memcpy(buffer->bytes + buffer->filled, &record, sizeof record);
        buffer->filled += sizeof record;
    }
    dropped_count += !buffer;
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void cupti_attach(void)
{
    static const struct standin_observer observer = {call_entered, module_loaded, activity_ended};
    const char *fault = getenv("STANDIN_CUPTI");
    gives_invalid = fault && strcmp(fault, "invalid") == 0;
    is_stalled = fault && strcmp(fault, "stalled") == 0;
    standin_observe(&observer);
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text)
{
    *text = result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED
                ? "CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED"
                : "CUPTI_ERROR_UNKNOWN";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc function,
                           void *data)
{
    if (callback)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    callback_data = data;
    callback = function;
    *subscriber = (CUpti_SubscriberHandle)&callback_data;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
    (void)subscriber;
    callback = NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name)
{
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API || id >= CUPTI_DRIVER_TRACE_CBID_SIZE || !names[id])
        return CUPTI_ERROR_INVALID_PARAMETER;
    *name = names[id];
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    (void)subscriber;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id < CUPTI_DRIVER_TRACE_CBID_SIZE)
        calls_enabled[id] = enable;
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_MODULE_LOADED)
        modules_enabled = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete)
{
    buffer_request = request;
    buffer_complete = complete;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    kinds_enabled[kind] = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    kinds_enabled[kind] = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
    if (!buffer_request)
        return CUPTI_ERROR_INVALID_OPERATION;
    pthread_mutex_lock(&lock);
    if (!is_stalled || flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED)
        buffers_deliver();
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t valid_bytes, CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + sizeof(union record) : buffer;
    if (next >= buffer + valid_bytes)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *dropped)
{
    (void)context, (void)stream;
    pthread_mutex_lock(&lock);
    *dropped = dropped_count;
    dropped_count = 0;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}
