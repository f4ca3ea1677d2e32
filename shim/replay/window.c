#include "shim/replay/window.h"

#include "shim/program/config.h"
#include "shim/program/gate.h"
#include "shim/program/recorder.h"
#include "shim/replay/pause.h"
#include "shim/replay/reach.h"

#include <stdlib.h>

#define MAX_LAUNCHES 4096

struct replay {
    uint64_t deadline_ns;
    size_t next;  /* the first launch not yet run again */
    bool strayed; /* unsaved memory changed on the way, and may be changed back unseen */
};

static PROCESS_STATE struct {
    const struct window_job *job; /* null while none is open */
    uint64_t serial, opened_ns;
    CUstream stream;
    uint32_t thread;
    struct undo undo;
    struct launch *launches;
    size_t count;
} window;

static const char *launches_refusal(struct device *device, CUstream stream,
                                    const struct launch *launches, size_t count)
{
    const char *reason = NULL;
    for (size_t i = 0; !reason && i < count; i++)
        reason = reach_refusal(device, &launches[i], stream);
    return reason;
}

static bool launches_reserve(size_t count)
{
    struct launch *launches = reallocarray(window.launches, count, sizeof *launches);
    if (launches)
        window.launches = launches;
    return launches;
}

/* The launches are looked at again once the program is still: until then, another thread could
 * unload a module or free memory. */
const char *window_open(const struct window_job *job, struct device *device, CUstream stream,
                        const struct launch *launches, size_t count)
{
    uint64_t deadline;
    const char *reason = launches_refusal(device, stream, launches, count);
    if (reason || (reason = pause_begin(device, &deadline)) ||
        (reason = launches_refusal(device, stream, launches, count)) ||
        (reason = job->prepare(device)))
        return reason;
    if (!launches_reserve(count + MAX_LAUNCHES))
        return PAUSE_TOO_LARGE;
    window.serial = undo_serial();
    window.undo.scratch =
        (struct ledger_scratch){SCRATCH_PAGES, SCRATCH_IMAGES, SCRATCH_HOST_IMAGES};
    for (size_t i = 0; i < count; i++)
        reach_require(&launches[i], window.serial);
    if ((reason = undo_open(&window.undo, device, window.serial, deadline)))
        return reason;
    window.job = job;
    window.opened_ns = clock_ns();
    window.stream = stream;
    window.thread = gate_thread();
    return NULL;
}

bool window_fits(const struct device *device, CUstream stream, const struct launch *launch)
{
    return window.job && window.undo.device == device && window.stream == stream &&
           window.thread == gate_thread() && window.count < MAX_LAUNCHES &&
           clock_ns() - window.opened_ns < config.max_pause_ns / 8 &&
           reach_is_saved(launch, window.serial);
}

void window_add(struct launch *launch)
{
    if (window.job && window.thread == gate_thread()) {
        window.launches[window.count++] = *launch;
        *launch = (struct launch){0};
    }
}

static void launches_skip(size_t first, size_t end, const char *reason)
{
    for (size_t i = first; reason && i < end; i++)
        if (window.launches[i].kind == TRACE_KERNEL)
            window.job->skip(&window.launches[i], reason);
}

static void window_clear(void)
{
    for (size_t i = 0; i < window.count; i++)
        launch_free(&window.launches[i]);
    undo_close(&window.undo);
    window.count = 0;
    window.job = NULL;
}

void window_abandon(const char *reason)
{
    launches_skip(0, window.count, reason);
    window_clear();
}

static CUresult launch_replay(struct replay *replay, size_t index)
{
    const struct launch *launch = &window.launches[index];
    CUstream stream = window.undo.device->stream;
    CUresult result = cu.StreamSynchronize(stream);
    if (!result && launch->kind == TRACE_KERNEL && window.job->before)
        window.job->before(window.undo.device, launch);
    uint64_t start = clock_ns();
    if (result || (result = launch_submit(launch, stream)) ||
        (result = cu.StreamSynchronize(stream)))
        return result;
    uint64_t ran = clock_ns() - start;
    bool strayed;
    replay->next++;
    if ((result = undo_mark(&window.undo, launch, &strayed)))
        return result;
    replay->strayed |= strayed;

    if (replay->strayed)
        launches_skip(index, index + 1, UNDO_UNSAVED);
    else if (clock_ns() + ran * window.job->runs() > replay->deadline_ns)
        launches_skip(index, index + 1, PAUSE_TOO_LONG);
    else if (launch->kind == TRACE_KERNEL)
        result = window.job->measure(&window.undo, launch);
    return result ? result : undo_advance(&window.undo);
}

static const char *launches_replay(struct replay *replay)
{
    CUresult result = undo_rewind(&window.undo);
    while (!result && replay->next < window.count && clock_ns() < replay->deadline_ns)
        result = launch_replay(replay, replay->next);
    const char *reason = result                        ? driver_error(result)
                         : replay->next < window.count ? PAUSE_TOO_LONG
                                                       : NULL;
    launches_skip(replay->next, window.count, reason);

    /* The window as a whole left unsaved memory as it found it, so only its end can do so again. */
    while (replay->strayed && replay->next < window.count)
        launch_submit(&window.launches[replay->next++], window.undo.device->stream);
    return reason ? reason : replay->strayed ? UNDO_UNSAVED : NULL;
}

static void result_restore(bool replayed_whole)
{
    bool reproduced;
    if (undo_restore(&window.undo, &reproduced) && replayed_whole && !reproduced)
        recorder_note("some launches gave other bits when run again; the program's own result "
                      "was put back");
}

static const char *window_replay(void)
{
    uint64_t deadline;
    const char *reason = pause_begin(window.undo.device, &deadline);
    /* The launches took no longer than the window was open, and kshim's own passes over memory
     * were foreseen to fit. Leave time for the one and a share for the other. */
    uint64_t now = clock_ns(), reserve = now - window.opened_ns + config.max_pause_ns / 8;
    if (!reason && now + reserve > deadline)
        reason = PAUSE_TOO_LONG;
    if (reason || (reason = undo_keep_result(&window.undo))) {
        launches_skip(0, window.count, reason);
        return reason;
    }
    struct replay replay = {.deadline_ns = deadline - reserve};
    reason = launches_replay(&replay);
    result_restore(!reason);
    return reason;
}

const char *window_close(void)
{
    if (!window.job)
        return NULL;
    CUcontext popped;
    const char *reason = pause_error(cu.CtxPushCurrent(window.undo.device->context));
    if (reason) {
        launches_skip(0, window.count, reason);
    } else {
        reason = window_replay();
        cu.CtxPopCurrent(&popped);
    }
    window_clear();
    return reason;
}
