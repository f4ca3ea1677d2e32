#include "shim/replay/cache.h"

#include "shim/program/config.h"
#include "shim/program/recorder.h"
#include "shim/program/steps.h"
#include "shim/program/table.h"
#include "shim/replay/calibration.h"
#include "shim/replay/pause.h"

#include <sys/param.h>

#define MOST_CALIBRATIONS 3

struct cache {
    uint64_t key;
    unsigned attempts;
    uint64_t attempted_in; /* the step's index, plus one */
    struct calibration calibration;
    const char *unflushed; /* why there is no buffer to flush with */
    size_t set_aside;      /* by the program, to be put back */
    bool is_set_aside;     /* still, though it should not be */
};

struct sampling {
    const struct timed_work *work;
    double interval;
};

static PROCESS_STATE struct table caches;

static struct cache *cache_of(const struct device *device)
{
    return table_find(&caches, key_join(0, device->context_id));
}

void cache_enter(const struct device *device)
{
    struct cache *cache = cache_of(device);
    if (cu.CtxGetLimit(&cache->set_aside, CU_LIMIT_PERSISTING_L2_CACHE_SIZE))
        cache->set_aside = 0;
    cache->is_set_aside =
        cache->set_aside &&
        (cu.CtxSetLimit(CU_LIMIT_PERSISTING_L2_CACHE_SIZE, 0) || cu.CtxResetPersistingL2Cache());
}

/* Another thread may have set a limit of its own meanwhile: that call does not wait for a pause. */
void cache_leave(const struct device *device)
{
    const struct cache *cache = cache_of(device);
    size_t now = 0;
    cu.CtxGetLimit(&now, CU_LIMIT_PERSISTING_L2_CACHE_SIZE);
    if (cache->set_aside && !now &&
        cu.CtxSetLimit(CU_LIMIT_PERSISTING_L2_CACHE_SIZE, cache->set_aside))
        recorder_note("the L2 that the program had set aside could not be given back to it");
}

static void cache_calibrate(struct cache *cache, struct device *device,
                            const struct timing_settings *timing)
{
    struct calibration *calibration = &cache->calibration;
    cache_enter(device);
    calibration->record = (struct trace_calibration){.persisting_bytes = cache->set_aside,
                                                     .interval = timing->interval};
    calibration_make(calibration, device);
    cache_leave(device);
    bool is_whole = !calibration->unprobed && !calibration->uncosted;
    cache->attempts = is_whole ? MOST_CALIBRATIONS : cache->attempts + 1;
    cache->attempted_in = steps_current()->index + 1;
}

const char *cache_prepare(struct device *device, const struct timing_settings *timing,
                          bool wants_cold)
{
    struct cache *cache = table_get(&caches, key_join(0, device->context_id), sizeof *cache);
    if (!cache)
        return PAUSE_TOO_LARGE;
    if (cache->attempts < MOST_CALIBRATIONS && cache->attempted_in != steps_current()->index + 1)
        cache_calibrate(cache, device, timing);
    if (wants_cold)
        cache->unflushed =
            pause_reserve(device, SCRATCH_FLUSH, cache->calibration.record.flush_bytes);
    else
        device_free(device, SCRATCH_FLUSH);
    return NULL;
}

const char *cache_cold_refusal(const struct device *device)
{
    const struct cache *cache = cache_of(device);
    if (cache->is_set_aside)
        return "the L2 that the program set aside could not be cleared";
    if (cache->calibration.unprobed)
        return cache->calibration.unprobed;
    return cache->calibration.record.is_cold
               ? cache->unflushed
               : "the probe did not find the cache cold after a flush";
}

CUresult cache_flush(const struct device *device)
{
    return calibration_flush(device, cache_of(device)->calibration.record.flush_bytes);
}

static CUresult graph_run(struct series *series, CUgraphExec graph)
{
    CUresult result = series_start(series);
    if (!result)
        result = cu.GraphLaunch(graph, series->device->stream);
    CUresult stopped = series_stop(series);
    return result ? result : stopped;
}

/* The undo leaves dirty lines, so a flush comes after it. For a hot sample, the run before has
 * touched just what the work reads. */
static CUresult sample_queue(struct series *series, size_t run)
{
    const struct timed_work *work = ((const struct sampling *)series->state)->work;
    (void)run;
    CUresult result = undo_rewind(work->stretch->undo);
    if (!result && work->state == TRACE_COLD)
        result = cache_flush(series->device);
    if (result)
        return result;
    return work->graph ? graph_run(series, work->graph)
                       : series_run(series, work->stretch->launches, work->stretch->count);
}

static bool samples_suffice(struct series *series)
{
    return series_is_within(series, ((const struct sampling *)series->state)->interval);
}

/* Looking for changed pages has just swept the cache, and a graph's first launch uploads it. */
static CUresult work_warm(const struct timed_work *work)
{
    CUstream stream = work->stretch->undo->device->stream;
    CUresult result = undo_rewind(work->stretch->undo);
    if (result)
        return result;
    return work->graph ? cu.GraphLaunch(work->graph, stream)
                       : launches_submit(work->stretch->launches, work->stretch->count, stream);
}

/* Rounds after the first may take half of the pause, which leaves the rest for later launches. */
const char *cache_time(struct series *series, const struct timed_work *work,
                       const struct timing_settings *timing)
{
    struct device *device = work->stretch->undo->device;
    struct sampling sampling = {work, timing->interval};
    *series = (struct series){device,
                              work->timer,
                              timing->samples,
                              work->stretch->deadline_ns - config.max_pause_ns / 2,
                              .queue = sample_queue,
                              .is_enough = samples_suffice,
                              .state = &sampling};
    const struct calibration *calibration = &cache_of(device)->calibration;
    const char *reason = work->state == TRACE_COLD ? cache_cold_refusal(device) : NULL;
    if (!reason && work->timer == BY_EVENTS)
        reason = calibration->uncosted;
    if (!reason && (work->state == TRACE_HOT || work->graph))
        reason = pause_error(series->result = work_warm(work));
    if (!reason)
        reason = series_take(series);
    series->state = NULL;
    double cost = work->timer == BY_EVENTS ? (double)calibration->record.timer_ns : 0;
    for (size_t i = 0; i < series->count; i++)
        series->times[i] = MAX(series->times[i] - cost, 0);
    return reason;
}
