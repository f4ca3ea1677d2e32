#include "shim/driver/device.h"

#include "kernels/alter.h"
#include "kernels/compare.h"
#include "kernels/flush.h"
#include "kernels/gauges.h"
#include "kernels/pages.h"
#include "kernels/probe.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#define MAX_MARKS_BLOCKS 2048

extern const unsigned char kernels_image[];

static const struct {
    const char *name;
    unsigned threads; /* an op's depend on its work */
} own_kernels[OWN_KERNELS] = {[OWN_COMPARE] = {"kshim_compare", COMPARE_THREADS},
                              [OWN_FLUSH] = {"kshim_flush", FLUSH_THREADS},
                              [OWN_PAGES_SUM] = {"kshim_pages_sum", PAGES_THREADS},
                              [OWN_PAGES_COPY] = {"kshim_pages_copy", PAGES_THREADS},
                              [OWN_CHANGES] = {"kshim_changes", PAGES_THREADS},
                              [OWN_MARKS_FILL] = {"kshim_marks_fill", MARKS_THREADS},
                              [OWN_MARKS_COUNT] = {"kshim_marks_count", MARKS_THREADS},
                              [OWN_MARKS_PACK] = {"kshim_marks_pack", MARKS_THREADS},
                              [OWN_ALTER] = {"kshim_alter", ALTER_THREADS},
                              [OWN_DISTANCE] = {"kshim_distance", PROBE_THREADS},
                              [OWN_INJECT] = {"kshim_inject", PROBE_THREADS},
                              [OWN_DIVERGENCE] = {"kshim_divergence", DIVERGENCE_THREADS},
                              [OWN_HOLD] = {"kshim_hold", 1},
                              [OWN_LATENCY] = {"kshim_latency", 1},
                              [OWN_PEAK] = {"kshim_peak", PEAK_THREADS},
#define X(id, name) [OWN_FIRST_OP + OP_##id] = {"kshim_" #name, 0},
                              OPS(X)
#undef X
};

static PROCESS_STATE struct device *devices;

struct device *device_list(void)
{
    return devices;
}

struct device *device_current(bool *is_new)
{
    struct device found = {.next = devices};
    if (cu.CtxGetCurrent(&found.context) != CUDA_SUCCESS || !found.context)
        return NULL;
    for (struct device *device = devices; device; device = device->next)
        if (device->context == found.context)
            return device;

    if (cu.CtxGetId(found.context, &found.context_id) != CUDA_SUCCESS ||
        cu.CtxGetDevice(&found.ordinal) != CUDA_SUCCESS)
        return NULL;
    struct device *device = malloc(sizeof *device);
    if (!device)
        return NULL;
    *device = found;
    devices = device;
    if (is_new)
        *is_new = true;
    return device;
}

/* A primary context keeps its handle over a reset, but not its id. */
struct device *device_take_dead(CUcontext destroyed)
{
    for (struct device **link = &devices; *link; link = &(*link)->next) {
        struct device *device = *link;
        unsigned long long id;
        if (device->context == destroyed || cu.CtxGetId(device->context, &id) != CUDA_SUCCESS ||
            id != device->context_id) {
            *link = device->next;
            return device;
        }
    }
    return NULL;
}

int device_attribute(const struct device *device, CUdevice_attribute attribute)
{
    int value = 0;
    cu.DeviceGetAttribute(&value, attribute, device->ordinal);
    return value;
}

CUresult device_prepare(struct device *device)
{
    CUresult result = CUDA_SUCCESS;
    if (!device->mailbox)
        result = cu.MemHostAlloc(&device->mailbox, DEVICE_MAILBOX_BYTES, 0);
    if (!result && !device->fence)
        result = cu.EventCreate(&device->fence, CU_EVENT_DISABLE_TIMING);
    if (!result && !device->stream)
        result = cu.StreamCreate(&device->stream, CU_STREAM_NON_BLOCKING);
    return result;
}

CUresult device_load_kernels(struct device *device)
{
    if (device->kernels_tried)
        return device->kernels_result;
    CUmodule module = NULL;
    CUresult result = device_prepare(device);
    if (!result)
        result = cu.ModuleLoadData(&module, kernels_image);
    for (int i = 0; !result && i < OWN_KERNELS; i++)
        result = cu.ModuleGetFunction(&device->kernels[i], module, own_kernels[i].name);
    device->kernels_tried = true;
    device->kernels_result = result;
    return result;
}

CUresult device_create_timers(struct device *device)
{
    CUresult result = CUDA_SUCCESS;
    for (int i = 0; !result && i < DEVICE_TIMERS; i++)
        if (!device->timers[i])
            result = cu.EventCreate(&device->timers[i], CU_EVENT_DEFAULT);
    return result;
}

static uint64_t scratch_total(void)
{
    uint64_t bytes = 0;
    for (const struct device *each = devices; each; each = each->next) {
        for (int i = 0; i < SCRATCH_USES; i++)
            bytes += each->scratch[i].bytes;
        for (const struct lasting *lasting = each->lasting; lasting; lasting = lasting->next)
            bytes += lasting->bytes;
    }
    return bytes;
}

uint64_t device_room(const struct device *device, enum scratch_use use, uint64_t limit)
{
    uint64_t own = device->scratch[use].bytes, others = scratch_total() - own;
    size_t available = 0, total;
    if (use >= SCRATCH_HOST_IMAGES)
        available = (size_t)MAX(sysconf(_SC_AVPHYS_PAGES), 0) * (size_t)sysconf(_SC_PAGESIZE);
    else
        cu.MemGetInfo(&available, &total);
    return others >= limit ? 0 : MIN(limit - others, MAX(own, (available + own) / 2));
}

void device_free(struct device *device, enum scratch_use use)
{
    struct scratch *scratch = &device->scratch[use];
    if (scratch->bytes && use >= SCRATCH_HOST_IMAGES)
        cu.MemFreeHost(address_pointer(scratch->address));
    else if (scratch->bytes)
        cu.MemFree(scratch->address);
    *scratch = (struct scratch){0};
}

CUresult device_reserve(struct device *device, enum scratch_use use, uint64_t bytes)
{
    if (bytes <= device->scratch[use].bytes)
        return CUDA_SUCCESS;
    device_free(device, use);
    CUdeviceptr address = 0;
    void *pinned = NULL;
    CUresult result = use >= SCRATCH_HOST_IMAGES
                          ? cu.MemHostAlloc(&pinned, bytes, CU_MEMHOSTALLOC_DEVICEMAP)
                          : cu.MemAlloc(&address, bytes);
    if (!result)
        device->scratch[use] = (struct scratch){pinned ? (uintptr_t)pinned : address, bytes};
    return result;
}

struct lasting *device_add_lasting(struct device *device, uint64_t bytes, uint64_t limit)
{
    size_t available = 0, total;
    cu.MemGetInfo(&available, &total);
    struct lasting *lasting = bytes <= available / 2 && scratch_total() + bytes <= limit
                                  ? calloc(1, sizeof *lasting)
                                  : NULL;
    if (!lasting || cu.MemAlloc(&lasting->address, bytes)) {
        free(lasting);
        return NULL;
    }
    lasting->bytes = bytes;
    lasting->next = device->lasting;
    return device->lasting = lasting;
}

static bool device_holds_scratch(const struct device *device)
{
    for (int i = 0; i < SCRATCH_USES; i++)
        if (device->scratch[i].bytes)
            return true;
    return false;
}

struct device *device_holding_scratch(void)
{
    struct device *device = devices;
    while (device && !device_holds_scratch(device))
        device = device->next;
    return device;
}

bool device_owns(const struct device *device, CUdeviceptr address)
{
    for (int i = 0; i < SCRATCH_USES; i++)
        if (address - device->scratch[i].address < device->scratch[i].bytes)
            return true;
    for (const struct lasting *lasting = device->lasting; lasting; lasting = lasting->next)
        if (address - lasting->address < lasting->bytes)
            return true;
    return device->mailbox && address - (uintptr_t)device->mailbox < DEVICE_MAILBOX_BYTES;
}

void device_release(struct device *device)
{
    CUcontext popped;
    if (!device_holds_scratch(device) || cu.CtxPushCurrent(device->context) != CUDA_SUCCESS)
        return;
    for (int i = 0; i < SCRATCH_USES; i++)
        device_free(device, i);
    cu.CtxPopCurrent(&popped);
}

CUresult device_launch_shaped(const struct device *device, enum own_kernel kernel, uint64_t blocks,
                              unsigned threads, const void *args)
{
    CUlaunchConfig config = {
        .gridDimX = (unsigned)blocks,
        .gridDimY = 1,
        .gridDimZ = 1,
        .blockDimX = threads,
        .blockDimY = 1,
        .blockDimZ = 1,
        .hStream = device->stream,
    };
    return blocks ? cu.LaunchKernelEx(&config, device->kernels[kernel], (void **)&args, NULL)
                  : CUDA_SUCCESS;
}

CUresult device_launch(const struct device *device, enum own_kernel kernel, uint64_t blocks,
                       const void *args)
{
    return device_launch_shaped(device, kernel, blocks, own_kernels[kernel].threads, args);
}

CUresult device_mark(const struct device *device, enum own_kernel kernel,
                     const struct marks_args *args)
{
    uint64_t units =
        (uint64_t)(shape_count(args->view.shape) / type_traits_of(args->view.type).length);
    return device_launch(device, kernel, MIN(howmany(units, MARKS_THREADS), MAX_MARKS_BLOCKS),
                         args);
}

CUresult device_copy(const struct device *device, uint64_t to, uint64_t from, uint64_t bytes)
{
    CUresult result = bytes ? cu.MemcpyAsync(to, from, bytes, device->stream) : CUDA_SUCCESS;
    return result ? result : cu.StreamSynchronize(device->stream);
}
