/* A profiler that links CUPTI, and counts kernels. As real ones do, it refuses a buffer that it did
 * not give, and goes on if it cannot subscribe. */
#include <cupti.h>
#include <stdbool.h>
#include <stdlib.h>

bool profiler_start(void);
size_t profiler_stop(void);

#define BUFFER_BYTES 65000

static size_t kernels;

static void buffer_give(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = malloc(*size = BUFFER_BYTES);
    *most_records = 0;
}

static void buffer_take(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                        size_t filled)
{
    (void)context, (void)stream;
    if (size != BUFFER_BYTES)
        abort();
    for (CUpti_Activity *record = NULL; !cuptiActivityGetNextRecord(buffer, filled, &record);)
        kernels += record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    free(buffer);
}

static void call_see(void *data, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *call)
{
    (void)data, (void)domain, (void)id, (void)call;
}

/* Whether it could subscribe. */
bool profiler_start(void)
{
    bool subscribed =
        !getenv("PROFILER_SILENT") && !cuptiSubscribe(&(CUpti_SubscriberHandle){0}, call_see, NULL);
    if (cuptiActivityRegisterCallbacks(buffer_give, buffer_take) ||
        cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL))
        abort();
    return subscribed;
}

size_t profiler_stop(void)
{
    cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    return kernels;
}
