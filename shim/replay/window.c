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
    size_t next;    /* the first launch not yet run again */
    size_t settled; /* the first that has been neither measured nor skipped */
    bool strayed;   /* unsaved memory changed on the way, and may be changed back unseen */
};

static PROCESS_STATE struct {
    const struct window_job *job; /* null while none is open */
    uint64_t serial, opened_ns, first_deadline_ns;
    CUstream stream;
    uint32_t thread;
    struct undo undo;
    struct launch_list all;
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
    struct launch *launches = reallocarray(window.all.items, count, sizeof *launches);
    if (launches)
        window.all.items = launches;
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
    window.first_deadline_ns = deadline;
    window.stream = stream;
    window.thread = gate_thread();
    return NULL;
}

bool window_is_for(const struct window_job *job)
{
    return window.job == job;
}

bool window_fits(const struct window_job *job, const struct device *device, CUstream stream,
                 const struct launch *launch)
{
    return window.job == job && window.undo.device == device && window.stream == stream &&
           window.thread == gate_thread() && window.all.count < MAX_LAUNCHES &&
           clock_ns() - window.opened_ns < config.max_pause_ns / 8 &&
           reach_is_saved(launch, window.serial);
}

void window_add(struct launch *launch)
{
    if (window.job && window.thread == gate_thread()) {
        window.all.items[window.all.count++] = *launch;
        *launch = (struct launch){0};
    }
}

static void stretches_skip(const struct window_job *job, const struct launch_list *all,
                           size_t first, const char *reason)
{
    for (const struct stretch_job *const *each = job->stretch_jobs; *each; each++) {
        struct stretch stretch = {.launches = &all->items[first],
                                  .count = (*each)->length(all, first)};
        if (stretch.count)
            (*each)->skip(&stretch, reason);
    }
}

void window_job_skip(const struct window_job *job, const struct launch_list *all, size_t first,
                     const char *reason)
{
    for (size_t i = first; reason && i < all->count; i++) {
        stretches_skip(job, all, i, reason);
        if (job->skip && all->items[i].kind == TRACE_KERNEL)
            job->skip(&all->items[i], reason);
    }
}

static void launches_skip(size_t first, const char *reason)
{
    window_job_skip(window.job, &window.all, first, reason);
}

static void window_clear(void)
{
    for (size_t i = 0; i < window.all.count; i++)
        launch_free(&window.all.items[i]);
    undo_close(&window.undo);
    window.all.count = 0;
    window.job = NULL;
}

void window_abandon(const char *reason)
{
    if (window.job)
        launches_skip(0, reason);
    window_clear();
}

static CUresult launch_run(const struct launch *launch, uint64_t *ran_ns)
{
    CUstream stream = window.undo.device->stream;
    CUresult result = cu.StreamSynchronize(stream);
    uint64_t start = clock_ns();
    if (!result && !(result = launch_submit(launch, stream)))
        result = cu.StreamSynchronize(stream);
    *ran_ns += clock_ns() - start;
    return result;
}

/* If one of them strays, there is no way back, and the replay goes on from after that one. */
static CUresult stretch_run(struct replay *replay, struct stretch *stretch, bool *is_whole)
{
    CUresult result = CUDA_SUCCESS;
    size_t count = 0;
    while (!result && !replay->strayed && count < stretch->count &&
           clock_ns() < replay->deadline_ns) {
        const struct launch *launch = &stretch->launches[count++];
        if (!(result = launch_run(launch, &stretch->ran_ns)))
            result = undo_find_strays(&window.undo, launch, &replay->strayed);
    }
    if (replay->strayed)
        replay->next += count;
    *is_whole = count == stretch->count;
    return result ? result : undo_note(&window.undo);
}

static CUresult stretches_measure(struct replay *replay)
{
    CUresult result = CUDA_SUCCESS;
    for (const struct stretch_job *const *each = window.job->stretch_jobs; !result && *each;
         each++) {
        struct stretch stretch = {&window.undo, &window.all.items[replay->next],
                                  (*each)->length(&window.all, replay->next), 0,
                                  replay->deadline_ns};
        if (!stretch.count)
            continue;
        bool is_whole;
        if ((result = stretch_run(replay, &stretch, &is_whole)) || replay->strayed)
            break;
        if (is_whole)
            result = (*each)->measure(&stretch);
        else
            (*each)->skip(&stretch, PAUSE_TOO_LONG);
        if (!result && !(result = undo_note(&window.undo)))
            result = undo_rewind(&window.undo);
    }
    return result;
}

static CUresult launch_replay(struct replay *replay)
{
    const struct launch *launch = &window.all.items[replay->next];
    struct stretch kernel = {&window.undo, launch, 1, 0, replay->deadline_ns};
    CUresult result = cu.StreamSynchronize(window.undo.device->stream);
    if (!result && launch->kind == TRACE_KERNEL && window.job->before)
        window.job->before(window.undo.device, launch);
    if (result || (result = launch_run(launch, &kernel.ran_ns)))
        return result;
    replay->next++;
    if ((result = undo_mark(&window.undo, launch, &replay->strayed)) || replay->strayed)
        return result;

    replay->settled++;
    bool is_wanted = launch->kind == TRACE_KERNEL && window.job->measure;
    if (is_wanted && clock_ns() + kernel.ran_ns * window.job->runs() > replay->deadline_ns)
        window.job->skip(launch, PAUSE_TOO_LONG);
    else if (is_wanted)
        result = window.job->measure(&kernel);
    return result ? result : undo_advance(&window.undo);
}

static const char *launches_replay(struct replay *replay)
{
    size_t count = window.all.count;
    CUresult result = undo_rewind(&window.undo);
    while (!result && !replay->strayed && replay->next < count && clock_ns() < replay->deadline_ns)
        if (!(result = stretches_measure(replay)) && !replay->strayed)
            result = launch_replay(replay);
    const char *reason = result                    ? driver_error(result)
                         : replay->strayed         ? UNDO_UNSAVED
                         : replay->settled < count ? PAUSE_TOO_LONG
                                                   : NULL;
    launches_skip(replay->settled, reason);

    /* The window as a whole left unsaved memory as it found it, so only its end can do so again. */
    while (replay->strayed && replay->next < count)
        launch_submit(&window.all.items[replay->next++], window.undo.device->stream);
    return reason;
}

static CUresult launch_look_at(const struct launch *launch, uint64_t deadline_ns)
{
    struct stretch kernel = {&window.undo, launch, 1, 0, deadline_ns};
    CUresult result = cu.StreamSynchronize(window.undo.device->stream);
    if (result)
        return result;
    window.job->before(window.undo.device, launch);
    result = launch_run(launch, &kernel.ran_ns);
    return result ? result : window.job->measure(&kernel);
}

/* All of them run, so unsaved memory ends as it did in the program's own run. */
static const char *launches_sample(const struct replay *replay)
{
    CUresult result = undo_rewind(&window.undo);
    size_t next = 0;
    pause_limit(replay->deadline_ns);
    for (; !result && next < window.all.count; next += !result) {
        const struct launch *launch = &window.all.items[next];
        result = launch->kind == TRACE_KERNEL && window.job->takes(launch, replay->deadline_ns)
                     ? launch_look_at(launch, replay->deadline_ns)
                     : launch_submit(launch, window.undo.device->stream);
    }
    pause_limit(0);
    launches_skip(next, pause_error(result));
    return pause_error(result);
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
    if (window.job->takes)
        deadline = window.first_deadline_ns;
    /* The launches took no longer than the window was open, and kshim's own passes over memory
     * were foreseen to fit. Leave time for the one and a share for the other. */
    uint64_t now = clock_ns(), reserve = now - window.opened_ns + config.max_pause_ns / 8;
    if (!reason && now + reserve > deadline)
        reason = PAUSE_TOO_LONG;
    if (reason || (reason = undo_keep_result(&window.undo))) {
        launches_skip(0, reason);
        return reason;
    }
    struct replay replay = {.deadline_ns = deadline - reserve};
    window.job->begin(window.undo.device, &window.all);
    reason = window.job->takes ? launches_sample(&replay) : launches_replay(&replay);
    if (pause_fault())
        return reason;
    result_restore(!reason);
    window.job->end(window.undo.device);
    return reason;
}

const char *window_close(void)
{
    if (!window.job)
        return NULL;
    CUcontext popped;
    const char *reason = pause_error(cu.CtxPushCurrent(window.undo.device->context));
    if (reason) {
        launches_skip(0, reason);
    } else {
        reason = window_replay();
        cu.CtxPopCurrent(&popped);
    }
    window_clear();
    return reason;
}
