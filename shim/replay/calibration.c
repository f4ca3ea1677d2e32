#include "shim/replay/calibration.h"

#include "kernels/flush.h"
#include "kernels/gauges.h"
#include "shim/program/config.h"
#include "shim/program/recorder.h"
#include "shim/replay/pause.h"
#include "shim/replay/series.h"
#include "shim/timing/activity.h"

#include <sys/param.h>

#define SWEEP_BLOCKS_PER_PROCESSOR 4
#define LEAST_FLUSH_TIMES_L2 2 /* less leaves small shapes hot */
#define MOST_FLUSH_TIMES_L2 8
#define LEAST_CEILING_TIMES_L2 4
#define PROBES 3
#define LEAST_MISS_RATIO 1.2 /* to a hit, or the probe cannot tell them apart */
#define LEAST_COLD_SHARE 0.9 /* of the probe's lines */
#define PEAK_TURNS 1024
#define TIMER_ROUNDS 4

struct gauge {
    enum own_kernel kernel;
    uint64_t blocks;
    const void *args;
};

static uint64_t processors_of(const struct device *device)
{
    return (uint64_t)device_attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
}

CUresult calibration_flush(const struct device *device, uint64_t bytes)
{
    return device_launch(device, OWN_FLUSH, processors_of(device) * SWEEP_BLOCKS_PER_PROCESSOR,
                         &(struct flush_args){device->scratch[SCRATCH_FLUSH].address, bytes});
}

/* The least of a few tries, each on lines that have just been read twice. */
static CUresult latency_measure(double *ns, const struct device *device, uint64_t flush_bytes,
                                bool discard)
{
    const uint64_t *took = device->mailbox;
    struct latency_args warm = {device->scratch[SCRATCH_GAUGES].address, (uintptr_t)took, false};
    struct latency_args probe = {warm.address, warm.out, discard};
    for (int i = 0; i < PROBES; i++) {
        CUresult result = device_launch(device, OWN_LATENCY, 1, &warm);
        if (result || (result = device_launch(device, OWN_LATENCY, 1, &warm)) ||
            (flush_bytes && (result = calibration_flush(device, flush_bytes))) ||
            (result = device_launch(device, OWN_LATENCY, 1, &probe)) ||
            (result = cu.StreamSynchronize(device->stream)))
            return result;
        double each = (double)*took / LATENCY_LINES;
        *ns = i ? MIN(*ns, each) : each;
    }
    return CUDA_SUCCESS;
}

static const char *flush_prove(struct trace_calibration *found, struct device *device, uint64_t l2)
{
    CUresult result = latency_measure(&found->hit_ns, device, 0, false);
    if (!result)
        result = latency_measure(&found->miss_ns, device, 0, true);
    double penalty = found->miss_ns - found->hit_ns;
    for (uint64_t bytes = LEAST_FLUSH_TIMES_L2 * l2;
         !result && !found->is_cold && bytes <= MOST_FLUSH_TIMES_L2 * l2; bytes *= 2) {
        const char *reason = pause_reserve(device, SCRATCH_FLUSH, bytes);
        if (reason)
            return found->flush_bytes ? NULL : reason;
        found->flush_bytes = bytes;
        result = latency_measure(&found->flushed_ns, device, bytes, false);
        found->is_cold = found->miss_ns >= LEAST_MISS_RATIO * found->hit_ns &&
                         found->flushed_ns >= found->hit_ns + LEAST_COLD_SHARE * penalty;
    }
    return pause_error(result);
}

static CUresult gauge_queue(struct series *series, size_t run)
{
    const struct gauge *gauge = series->state;
    (void)run;
    CUresult result = series_start(series);
    if (series->timer == BY_CUPTI)
        activity_watch();
    if (!result)
        result = device_launch(series->device, gauge->kernel, gauge->blocks, gauge->args);
    CUresult stopped = series_stop(series);
    return result ? result : stopped;
}

static const char *gauge_take(struct series *series, struct device *device, enum timer timer,
                              size_t rounds, struct gauge gauge)
{
    *series = (struct series){device,
                              timer,
                              rounds * ROUND_RUNS,
                              clock_ns() + config.max_pause_ns / 8,
                              .queue = gauge_queue,
                              .state = &gauge};
    const char *reason = series_take(series);
    series->state = NULL;
    return reason;
}

/* What events add to a kernel's time by CUPTI, which is how the run is timed. Without CUPTI only
 * their own cost is known: a gauge of no blocks launches nothing. */
static const char *timer_measure(struct trace_calibration *found, struct device *device)
{
    struct series series;
    struct gauge empty = {OWN_FLUSH, !found->by_events, &(struct flush_args){0, 0}};
    const char *reason = found->by_events ? NULL : gauge_take(&series, device, BY_CUPTI, 1, empty);
    double own_ns = reason || found->by_events ? 0 : series_median(&series).value;
    if (!reason)
        reason = gauge_take(&series, device, BY_EVENTS, TIMER_ROUNDS, empty);
    found->tick_ns = series.tick_ns;
    if (reason)
        return reason;
    found->timer_ns = (uint64_t)MAX(series_median(&series).value - own_ns, 0);
    return NULL;
}

static void ceiling_measure(struct device *device, enum trace_unit unit, double amount,
                            struct gauge gauge)
{
    struct series series;
    struct trace_calibration timer = {.by_events = series_finest_timer() == BY_EVENTS};
    if ((!timer.by_events || !timer_measure(&timer, device)) &&
        !gauge_take(&series, device, series_finest_timer(), 1, gauge) &&
        series_median(&series).low > (double)timer.timer_ns)
        RECORD(TRACE_CEILING, ceiling, .device = (uint32_t)device->ordinal, .unit = unit,
               .per_ns = amount / (series_median(&series).low - (double)timer.timer_ns));
}

static void ceilings_measure(struct device *device, uint64_t l2)
{
    struct scratch buffer = device->scratch[SCRATCH_GAUGES];
    uint64_t processors = processors_of(device);
    if (buffer.bytes >= LEAST_CEILING_TIMES_L2 * l2)
        ceiling_measure(device, TRACE_UNIT_MEMORY, (double)buffer.bytes,
                        (struct gauge){OWN_FLUSH, processors * SWEEP_BLOCKS_PER_PROCESSOR,
                                       &(struct flush_args){buffer.address, buffer.bytes}});
    int major = device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    uint32_t kinds = peak_has_tensor_cores(major) ? PEAK_KINDS : PEAK_FP32 + 1;
    for (uint32_t kind = 0; kind < kinds; kind++)
        ceiling_measure(device, TRACE_UNIT_FP32 + kind,
                        peak_operations(kind) * PEAK_TURNS * PEAK_THREADS * 2 * (double)processors,
                        (struct gauge){OWN_PEAK, 2 * processors,
                                       &(struct peak_args){buffer.address, kind, PEAK_TURNS, 0}});
}

/* The probe needs little memory. The rest is for the memory's ceiling, if there is room. */
static const char *gauges_reserve(struct device *device, uint64_t l2)
{
    uint64_t room = device_room(device, SCRATCH_GAUGES, config.max_memory);
    uint64_t wanted = MIN(room / 4, 16 * l2) / l2 * l2;
    return pause_reserve(device, SCRATCH_GAUGES, MAX(wanted, LATENCY_BYTES));
}

void calibration_make(struct calibration *calibration, struct device *device)
{
    struct trace_calibration *found = &calibration->record;
    uint64_t l2 = (uint64_t)device_attribute(device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
    const char *reason = l2 ? gauges_reserve(device, l2) : "the size of L2 is not known";
    found->device = (uint32_t)device->ordinal;
    found->by_events = series_finest_timer() == BY_EVENTS;
    /* The ceilings come first, and bring the clocks up. */
    if (!reason)
        ceilings_measure(device, l2);
    calibration->unprobed = reason ? reason : flush_prove(found, device, l2);
    calibration->uncosted = timer_measure(found, device);
    if (!calibration->unprobed)
        recorder_add(&(struct trace_record){.tag = TRACE_CALIBRATION, .calibration = *found});
    device_free(device, SCRATCH_GAUGES);
}
