#include "shim/replay/pause.h"

#include "shim/program/config.h"
#include "shim/program/counters.h"
#include "shim/program/gate.h"
#include "shim/program/recorder.h"
#include "shim/program/steps.h"
#include "shim/program/streams.h"

#include <time.h>

#define POLL_NS 20000
#define SPIN_NS 300000 /* most kernels end sooner than a sleep would */

const char PAUSE_BUSY[] = "the GPU did not go idle in time: a kernel may be waiting for a peer";
const char PAUSE_CAPTURING[] = "a stream was being captured";
const char PAUSE_TOO_LONG[] = "it would pause the program for longer than KSHIM_MAX_PAUSE";
const char PAUSE_TOO_LARGE[] = "it needs more memory than is free, or than KSHIM_MAX_MEMORY";

static PROCESS_STATE _Atomic CUresult fault;
static PROCESS_STATE uint64_t limit_ns;

void pause_limit(uint64_t deadline_ns)
{
    limit_ns = deadline_ns;
}

void pause_give_up(CUresult error)
{
    fault = error;
}

CUresult pause_fault(void)
{
    return fault;
}

/* Between two polls. False once the deadline has passed. */
static bool poll_rest(uint64_t start_ns, uint64_t deadline_ns)
{
    uint64_t now = clock_ns();
    if (now < deadline_ns && now - start_ns > SPIN_NS)
        nanosleep(&(struct timespec){.tv_nsec = POLL_NS}, NULL);
    return now < deadline_ns;
}

CUresult pause_await(const struct device *device, uint64_t patience_ns)
{
    CUresult result;
    uint64_t start = clock_ns();
    while ((result = cu.StreamQuery(device->stream)) == CUDA_ERROR_NOT_READY)
        if (!poll_rest(start, start + patience_ns))
            return CUDA_ERROR_LAUNCH_TIMEOUT;
    return result;
}

/* Polls, because a synchronize would never return if a kernel waits for work that we hold up. */
static const char *program_stop(uint64_t deadline_ns)
{
    if (fault)
        return driver_error(fault);
    if (streams_any_capturing())
        return PAUSE_CAPTURING;
    if (!gate_pause(deadline_ns) || !counters_hold(deadline_ns))
        return PAUSE_BUSY;
    CUresult result;
    uint64_t start = clock_ns();
    while ((result = streams_query()) == CUDA_ERROR_NOT_READY)
        if (!poll_rest(start, deadline_ns))
            return PAUSE_BUSY;
    return pause_error(result);
}

const char *pause_begin(struct device *device, uint64_t *deadline_ns)
{
    uint64_t start = clock_ns();
    *deadline_ns = limit_ns ? limit_ns : start + config.max_pause_ns;
    steps_mark_examined();
    const char *reason = program_stop(start + config.max_pause_ns / 2);
    if (reason)
        return reason;
    CUresult result = device_load_kernels(device);
    if (result)
        recorder_note("cannot load kshim's kernels (%s): launches are traced but not examined",
                      driver_error(result));
    return result ? "kshim's kernels could not be loaded" : NULL;
}

bool pause_is_free(void)
{
    return !program_stop(0);
}

const char *pause_reserve(struct device *device, enum scratch_use use, uint64_t bytes)
{
    if (bytes <= device->scratch[use].bytes)
        return NULL;
    if (bytes > device_room(device, use, config.max_memory))
        return PAUSE_TOO_LARGE;
    CUresult result = device_reserve(device, use, bytes);
    return result == CUDA_ERROR_OUT_OF_MEMORY ? PAUSE_TOO_LARGE : pause_error(result);
}

static void skip_record(struct trace_skip skip, const char *reason)
{
    if (!reason)
        return;
    skip.step = steps_current()->index;
    skip.count = 1;
    skip.reason = recorder_string(reason);
    recorder_add(&(struct trace_record){.tag = TRACE_SKIP, .skip = skip});
}

void skip_launch(enum trace_feature feature, const struct launch *launch, const char *reason)
{
    skip_record((struct trace_skip){.feature = feature,
                                    .launch = launch->id,
                                    .layer = launch->naming.layer},
                reason);
}

void skip_call(uint64_t call, trace_id layer, const char *reason)
{
    skip_record((struct trace_skip){.feature = TRACE_SHADOW, .call = call, .layer = layer}, reason);
}
