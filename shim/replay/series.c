#include "shim/replay/series.h"

#include "kernels/gauges.h"
#include "shim/program/config.h"
#include "shim/program/recorder.h"
#include "shim/replay/pause.h"
#include "shim/timing/activity.h"
#include "shim/timing/clocks.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>

#define STEADY_SHARE 0.02 /* the reading itself is good to about 0.3% */
#define MOST_DISCARDS 24
#define HOLD_NS 50000000

static const char CHANGING[] = "the clock was changing";
static const char STARVED[] = "the host could not queue all of a run's launches ahead of the GPU";
static const char UNTIMED[] = "CUPTI gave no times: another profiler may have taken it";

_Static_assert(DEVICE_TIMERS >= 2 * ROUND_RUNS, "each run has two events");
_Static_assert(2 * TIMING_MOST_SAMPLES % ROUND_RUNS == 0, "the last round fits");

/* In the device's mailbox. */
struct holds {
    struct hold_result before[ROUND_RUNS], after;
    _Atomic uint32_t released[ROUND_RUNS];
};

enum timer series_finest_timer(void)
{
    return activity_running() ? BY_CUPTI : BY_EVENTS;
}

static CUresult hold_queue(const struct device *device, const _Atomic uint32_t *release,
                           const struct hold_result *result)
{
    return device_launch(device, OWN_HOLD, 1,
                         &(struct hold_args){(uintptr_t)release, HOLD_NS, (uintptr_t)result});
}

/* The event also keeps a dependent launch from starting early and counting its wait. */
CUresult series_start(struct series *series)
{
    struct device *device = series->device;
    size_t run = series->round.runs;
    series->round.bounds[run] = activity_watches();
    return cu.EventRecord(series->timer == BY_EVENTS ? device->timers[2 * run] : device->fence,
                          device->stream);
}

CUresult series_stop(struct series *series)
{
    struct device *device = series->device;
    size_t run = series->round.runs++;
    activity_ticket(TICKET_NONE, 0);
    series->round.bounds[run + 1] = activity_watches();
    return series->timer == BY_EVENTS ? cu.EventRecord(device->timers[2 * run + 1], device->stream)
                                      : CUDA_SUCCESS;
}

CUresult series_run(struct series *series, const struct launch *launches, size_t count)
{
    CUresult result = series_start(series);
    for (size_t i = 0; !result && i < count; i++) {
        if (series->timer == BY_CUPTI)
            activity_watch();
        result = launch_submit(&launches[i], series->device->stream);
    }
    CUresult stopped = series_stop(series);
    return result ? result : stopped;
}

/* Events would count any wait for the host, so the GPU is held until a run is all queued. */
static CUresult round_run(struct series *series)
{
    const struct device *device = series->device;
    struct holds *holds = memset(device->mailbox, 0, sizeof *holds);
    bool is_held = series->timer == BY_EVENTS;
    CUresult result = CUDA_SUCCESS;
    series->round.runs = 0;
    for (size_t i = 0; !result && i < ROUND_RUNS; i++) {
        if (is_held || i == 0)
            result = hold_queue(device, is_held ? &holds->released[i] : NULL, &holds->before[i]);
        if (!result)
            result = series->queue(series, series->count + i);
        holds->released[i] = true;
        if (holds->before[i].timed_out)
            break;
    }
    if (!result)
        result = hold_queue(device, NULL, &holds->after);
    CUresult finished = series->patience_ns ? pause_await(device, series->patience_ns)
                                            : cu.StreamSynchronize(device->stream);
    return finished ? finished : result;
}

static bool event_times_read(const struct series *series, double *times)
{
    const CUevent *timers = series->device->timers;
    for (size_t i = 0; i < ROUND_RUNS; i++) {
        float ms;
        if (cu.EventElapsedTime(&ms, timers[2 * i], timers[2 * i + 1]))
            return false;
        times[i] = (double)(uint64_t)(ms * 1e6 + 0.5);
    }
    return true;
}

static const char *times_read(struct series *series)
{
    const struct holds *holds = series->device->mailbox;
    const uint64_t *bounds = series->round.bounds;
    double *times = &series->times[series->count];
    for (size_t i = 0; i < ROUND_RUNS; i++)
        if (holds->before[i].timed_out)
            return STARVED;
    if (series->timer == BY_EVENTS)
        return event_times_read(series, times) ? NULL : "the driver would not give an event's time";
    activity_deliver();
    for (size_t i = 0; i < ROUND_RUNS; i++)
        if (!(times[i] = (double)activity_busy_ns(bounds[i], bounds[i + 1])))
            return UNTIMED;
    return NULL;
}

static double clock_ghz(const struct hold_result *reading)
{
    return (double)reading->cycles / (double)MAX(reading->ns, 1);
}

static bool clocks_agree(double one, double other)
{
    return MAX(one, other) <= MIN(one, other) * (1 + STEADY_SHARE);
}

/* NVML is too slow to see a change within a round, so the processor's clock is read on the GPU. A
 * card at its power cap moves its clock all the time, as it would under the program. */
static bool clocks_stood(struct series *series)
{
    const struct holds *holds = series->device->mailbox;
    struct trace_clocks now = clocks_in_replay(series->device);
    double before = clock_ghz(holds->before), after = clock_ghz(&holds->after);
    if (!series->count) {
        series->processor_ghz = before;
        series->memory_mhz = now.memory_mhz;
    }
    series->tick_ns = holds->after.tick_ns;
    return now.memory_mhz == series->memory_mhz &&
           (now.throttles & TRACE_THROTTLE_POWER_CAP ||
            (clocks_agree(before, series->processor_ghz) && clocks_agree(before, after)));
}

/* Earlier rounds were at another clock, so they go too. */
static void round_discard(struct series *series, const char *reason)
{
    size_t kept = reason == CHANGING ? 0 : series->count;
    RECORD(TRACE_DISCARD, discard, .runs = series->count - kept + ROUND_RUNS,
           .reason = recorder_string(reason));
    series->count = kept;
}

const char *series_take(struct series *series)
{
    const char *reason = NULL;
    if (series->timer == BY_CUPTI && !activity_running())
        return "CUPTI is not attached";
    if (series->timer == BY_EVENTS && (series->result = device_create_timers(series->device)))
        return driver_error(series->result);
    for (unsigned discards = 0; discards < MOST_DISCARDS && series->count < series->most;) {
        if ((series->result = round_run(series)))
            return driver_error(series->result);
        if (!(reason = times_read(series)) && !clocks_stood(series))
            reason = CHANGING;
        if (reason)
            round_discard(series, reason);
        else
            series->count += ROUND_RUNS;
        /* Only the clock is likely to settle. */
        discards += reason == CHANGING ? 1 : reason ? MOST_DISCARDS / 2 : 0;
        uint64_t grace_ns = series->count ? 0 : config.max_pause_ns / 8;
        if ((series->is_enough && series->is_enough(series)) ||
            clock_ns() > series->deadline_ns + grace_ns)
            break;
    }
    return series->count ? NULL : reason;
}

struct median series_median(const struct series *series)
{
    static double sorted[COUNT(series->times)];
    memcpy(sorted, series->times, series->count * sizeof *sorted);
    return median_of(sorted, series->count);
}

bool series_is_within(const struct series *series, double share)
{
    if (!series->count)
        return false;
    struct median median = series_median(series);
    return median_half_width(median) <= MAX(share * median.value, (double)series->tick_ns + 1);
}
