#include "shim/timing/stamps.h"

#include "shim/program/gate.h"
#include "shim/program/recorder.h"
#include "shim/program/steps.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define SLOTS 32768
#define SLOT_BYTES (SLOTS * sizeof(uint64_t))
#define COPY_THREADS 256
#define USUAL_QUEUES 8
#define PATIENCE_NS 60000000000 /* for a stamp that never runs, and holds up those behind it */

/* Kept for another context when its own has gone. */
struct stamp_ring {
    struct stamp_ring *next;
    const struct device *device;
    CUfunction stamp, copy;
    CUdeviceptr marks, address;
    _Atomic uint64_t *slots; /* kshim's own pages, so that they outlast the context */
    uint64_t planned, collected, closings;
    uint64_t graphs_end;  /* what `planned` was after the last stamped graph */
    uint64_t last_launch; /* that the last stamp follows, if the next may be timed from it */
    uint32_t last_stream, last_thread;
    struct stamp_clock clock;
    struct stamp stamps[SLOTS];
};

extern const unsigned char stamps_image[];

static PROCESS_STATE struct stamp_ring *rings;
static THREAD_STATE uint64_t own_taken_ns;

static struct stamp_ring *ring_take(void)
{
    struct stamp_ring *ring = rings;
    while (ring && ring->device)
        ring = ring->next;
    if (ring || !(ring = calloc(1, sizeof *ring)))
        return ring;
    ring->slots =
        mmap(NULL, SLOT_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (ring->slots == MAP_FAILED) {
        free(ring);
        return NULL;
    }
    madvise((void *)ring->slots, SLOT_BYTES, MADV_DONTFORK);
    ring->next = rings;
    return rings = ring;
}

static CUresult ring_load(struct stamp_ring *ring)
{
    CUmodule module = NULL;
    CUresult result = cu.ModuleLoadData(&module, stamps_image);
    if (!result)
        result = cu.ModuleGetFunction(&ring->stamp, module, "kshim_stamp");
    if (!result)
        result = cu.ModuleGetFunction(&ring->copy, module, "kshim_stamps_copy");
    if (!result)
        result = cu.MemAlloc(&ring->marks, STAMPS_IN_ALL_GRAPHS * sizeof(uint64_t));
    if (!result)
        result = cu.MemHostRegister((void *)ring->slots, SLOT_BYTES, CU_MEMHOSTREGISTER_DEVICEMAP);
    return result ? result : cu.MemHostGetDevicePointer(&ring->address, (void *)ring->slots, 0);
}

/* Streams that share a hardware queue wait for one another's first entry. A stamp would stand
 * there until the kernel before it ends, and that one may be waiting for a kernel behind it. */
static bool queues_are_few(void)
{
    const char *text = getenv("CUDA_DEVICE_MAX_CONNECTIONS");
    long count = text ? strtol(text, NULL, 10) : 0;
    return count > 0 && count < USUAL_QUEUES;
}

void stamps_prepare(struct device *device)
{
    if (device->stamps_tried)
        return;
    device->stamps_tried = true;
    if (queues_are_few()) {
        recorder_note("with CUDA_DEVICE_MAX_CONNECTIONS below %d, clock stamps could hold up other "
                      "streams: steps are timed, but not layers; --full times them",
                      USUAL_QUEUES);
        return;
    }
    struct stamp_ring *ring = ring_take();
    CUresult result = ring ? ring_load(ring) : CUDA_ERROR_OUT_OF_MEMORY;
    if (result) {
        recorder_note("cannot load kshim's clock stamps (%s): steps are timed, but not layers",
                      driver_error(result));
        return;
    }
    ring->device = device;
    ring->clock = (struct stamp_clock){0};
    device->stamps = ring;
}

static struct stamp *stamp_at(struct stamp_ring *ring, uint64_t number)
{
    return &ring->stamps[number % SLOTS];
}

static void ring_collect(struct stamp_ring *ring)
{
    for (; ring->collected < ring->planned; ring->collected++) {
        struct stamp *stamp = stamp_at(ring, ring->collected);
        stamp->read_ns = ring->slots[ring->collected % SLOTS];
        if (!stamp->read_ns && clock_ns() < stamp->called_ns + PATIENCE_NS)
            return;
        stamp_take(&ring->clock, stamp,
                   stamp->back ? stamp_at(ring, ring->collected - stamp->back) : NULL);
    }
}

void stamps_collect(void)
{
    for (struct stamp_ring *ring = rings; ring; ring = ring->next)
        ring_collect(ring);
}

void stamps_forget_device(const struct device *device)
{
    struct stamp_ring *ring = device->stamps;
    if (!ring)
        return;
    ring_collect(ring);
    ring->collected = ring->planned;
    ring->last_launch = 0;
    ring->device = NULL;
}

CUfunction stamps_kernel(const struct device *device)
{
    return device->stamps->stamp;
}

CUdeviceptr stamps_marks(const struct device *device)
{
    return device->stamps->marks;
}

bool stamps_marks_are_idle(void)
{
    stamps_collect();
    for (const struct stamp_ring *ring = rings; ring; ring = ring->next)
        if (ring->collected < ring->graphs_end)
            return false;
    return true;
}

/* Those that have been collected are still needed by the ones that are timed from them. */
static bool ring_has_room(struct stamp_ring *ring, uint32_t count)
{
    if (ring->planned - ring->collected > SLOTS / 4)
        ring_collect(ring);
    return ring->planned - ring->collected + count + STAMPS_IN_A_GRAPH <= SLOTS;
}

static void stamp_plan(struct stamp_ring *ring, struct stamp stamp, const struct stamp *common)
{
    stamp.step = common->step;
    stamp.purpose = common->purpose;
    stamp.called_ns = common->called_ns;
    *stamp_at(ring, ring->planned) = stamp;
    atomic_store_explicit(&ring->slots[ring->planned++ % SLOTS], 0, memory_order_relaxed);
}

static struct stamp stamp_common(void)
{
    return (struct stamp){.step = steps_current()->index,
                          .purpose = (uint8_t)steps_following()->purpose,
                          .called_ns = clock_ns()};
}

struct stamping stamps_plan(const struct device *device, uint32_t stream, uint64_t launch,
                            uint32_t more)
{
    struct stamp_ring *ring = device ? device->stamps : NULL;
    if (!ring || !ring_has_room(ring, 3))
        return (struct stamping){0};
    bool follows = ring->last_launch && ring->last_launch + 1 == launch &&
                   ring->last_stream == stream && ring->last_thread == gate_thread();
    struct stamping stamping = {.ring = ring, .first = ring->planned, .opening = !follows};
    struct stamp common = stamp_common();
    if (!follows)
        stamp_plan(ring, (struct stamp){0}, &common);
    stamp_plan(ring, (struct stamp){.launch = launch, .more = more, .back = 1}, &common);
    if (++ring->closings % STAMP_DOUBLING == 0)
        stamp_plan(ring, (struct stamp){.back = 1}, &common);
    stamping.closing = (uint32_t)(ring->planned - stamping.first) - stamping.opening;
    ring->last_launch = launch + more;
    ring->last_stream = stream;
    ring->last_thread = gate_thread();
    return stamping;
}

struct stamping stamps_plan_graph(const struct device *device, CUdeviceptr marks,
                                  const struct stamp *stamps, uint32_t count, uint64_t first_launch)
{
    struct stamp_ring *ring = device->stamps;
    if (!ring_has_room(ring, count))
        return (struct stamping){0};
    struct stamping stamping = {ring, ring->planned, 0, count, marks};
    struct stamp common = stamp_common();
    for (uint32_t i = 0; i < count; i++) {
        struct stamp stamp = stamps[i];
        stamp.launch += stamp.launch ? first_launch - 1 : 0;
        stamp_plan(ring, stamp, &common);
    }
    ring->last_launch = 0;
    ring->graphs_end = ring->planned;
    return stamping;
}

void stamps_break(void)
{
    for (struct stamp_ring *ring = rings; ring; ring = ring->next)
        ring->last_launch = 0;
}

static CUresult kernel_launch(CUfunction kernel, unsigned threads, CUstream stream, void **params)
{
    CUlaunchConfig config = {1, 1, 1, threads, 1, 1, .hStream = stream};
    return cu.LaunchKernelEx(&config, kernel, params, NULL);
}

static CUdeviceptr slot_address(const struct stamp_ring *ring, uint64_t number)
{
    return ring->address + number % SLOTS * sizeof *ring->slots;
}

static void slots_void(struct stamp_ring *ring, uint64_t first, uint64_t end)
{
    for (uint64_t number = first; number < end; number++)
        ring->slots[number % SLOTS] = STAMP_VOID;
}

static void stamp_launch(struct stamp_ring *ring, uint64_t number, CUstream stream)
{
    CUdeviceptr slot = slot_address(ring, number);
    stamp_at(ring, number)->given_ns = clock_ns();
    if (kernel_launch(ring->stamp, 1, stream, (void *[]){&slot}))
        slots_void(ring, number, number + 1);
}

/* The next launch of the same graph is behind this in the stream, so cannot overwrite them first.
 */
static void marks_fetch(const struct stamping *stamping, CUstream stream)
{
    uint64_t end = stamping->first + stamping->closing;
    for (uint64_t number = stamping->first; number < end;) {
        uint32_t count =
            (uint32_t)(end / SLOTS == number / SLOTS ? end - number : SLOTS - number % SLOTS);
        CUdeviceptr to = slot_address(stamping->ring, number);
        CUdeviceptr from = stamping->marks + (number - stamping->first) * sizeof(uint64_t);
        if (kernel_launch(stamping->ring->copy, COPY_THREADS, stream,
                          (void *[]){&to, &from, &count}))
            slots_void(stamping->ring, number, number + count);
        number += count;
    }
}

/* Notes that the stamp's launch is given now, and for how long kshim has held up the thread. */
static void stamp_call(struct stamp *stamp)
{
    sampling_clock_out();
    sampling_clock_in();
    stamp->own_ns = sampling_own_ns() - own_taken_ns;
    stamp->called_ns = clock_ns();
    own_taken_ns = sampling_own_ns();
}

void stamps_open(const struct stamping *stamping, CUstream stream)
{
    if (!stamping->ring)
        return;
    if (stamping->opening) {
        stamp_call(stamp_at(stamping->ring, stamping->first));
        stamp_launch(stamping->ring, stamping->first, stream);
    }
    stamp_call(stamp_at(stamping->ring, stamping->first + stamping->opening));
}

void stamps_close(const struct stamping *stamping, CUstream stream, bool accepted)
{
    uint64_t first = stamping->first + stamping->opening, end = first + stamping->closing;
    if (!accepted)
        slots_void(stamping->ring, first, end);
    else if (stamping->marks)
        marks_fetch(stamping, stream);
    else
        for (uint64_t number = first; number < end; number++)
            stamp_launch(stamping->ring, number, stream);
}
