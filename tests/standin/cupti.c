/* A stand-in for CUPTI: one subscriber, callbacks on entry to the calls that give the GPU work and
 * on loading a cubin, and activity records that are delivered when they are flushed. */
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

static pthread_mutex_t flush_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t pending_lock = PTHREAD_MUTEX_INITIALIZER;
static union record *pending;
static size_t pending_count, pending_capacity;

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

static void activity_ended(const struct standin_activity *activity)
{
    if (activity->graph_node && kinds_enabled[CUPTI_ACTIVITY_KIND_MEMCPY2])
        abort(); /* the real one may kill the context */
    union record record = record_of(activity);
    if (!kinds_enabled[record.any.kind])
        return;
    pthread_mutex_lock(&pending_lock);
    if (pending_count == pending_capacity) {
        pending_capacity = 2 * pending_capacity + 64;
        union record *larger = realloc(pending, pending_capacity * sizeof *pending);
        if (!larger)
            abort();
        pending = larger;
    }
    pending[pending_count++] = record;
    pthread_mutex_unlock(&pending_lock);
}

__attribute__((constructor)) static void cupti_attach(void)
{
    static const struct standin_observer observer = {call_entered, module_loaded, activity_ended};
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

/* Returns how many of the records went into the one buffer. */
static size_t buffer_deliver(const union record *records, size_t count)
{
    uint8_t *buffer = NULL;
    size_t size = 0, most_records = 0;
    buffer_request(&buffer, &size, &most_records);
    if (!buffer || size < sizeof *records)
        abort();
    if (count > size / sizeof *records)
        count = size / sizeof *records;
    memcpy(buffer, records, count * sizeof *records);
    buffer_complete(NULL, 0, buffer, size, count * sizeof *records);
    return count;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
    (void)flags;
    if (!buffer_request)
        return CUPTI_ERROR_INVALID_OPERATION;
    pthread_mutex_lock(&flush_lock);
    pthread_mutex_lock(&pending_lock);
    union record *records = pending;
    size_t count = pending_count;
    pending = NULL;
    pending_count = pending_capacity = 0;
    pthread_mutex_unlock(&pending_lock);
    for (size_t done = 0; done < count;)
        done += buffer_deliver(records + done, count - done);
    free(records);
    pthread_mutex_unlock(&flush_lock);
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
    *dropped = 0;
    return CUPTI_SUCCESS;
}
