#include "shim/examine/job.h"

#include "shim/examine/ab/trials.h"
#include "shim/examine/demand.h"
#include "shim/examine/rerun.h"
#include "shim/examine/rotation.h"
#include "shim/examine/ruled.h"
#include "shim/examine/setup.h"
#include "shim/examine/shadow.h"
#include "shim/examine/spans.h"
#include "shim/examine/twin_replay.h"
#include "shim/examine/workload.h"
#include "shim/program/config.h"
#include "shim/replay/cache.h"
#include "shim/replay/pause.h"

#define TWIN_RUNS 2

static PROCESS_STATE struct {
    const struct launch *previous; /* the window's last kernel, if it was measured */
    const char *product_fault;     /* why the product in hand has no reference */
    uint64_t begun;                /* the node that was last about to run */
    bool is_shadowed;              /* that node has a reference */
} job;

static bool job_reruns(void)
{
    return setup.rerun && demand_role() != DEMAND_SAMPLE &&
           (config.shadow || config.blame || *config.config_file);
}

bool job_replays(const struct launch *launch)
{
    return config_times_cache() || job_reruns() || twin_replay_is_for(launch);
}

static bool job_times(void)
{
    return config_times_cache() || setup.candidates.count;
}

static unsigned job_runs(void)
{
    return 1 + (config_times_cache() ? SPANS_KERNEL_RUNS : 0) + (job_reruns() ? RERUN_RUNS : 0) +
           (setup.reference_count ? TWIN_RUNS : 0);
}

static const char *timing_prepare(struct device *device)
{
    const char *reason =
        job_times() ? cache_prepare(device, &setup.timing, config.cold || setup.candidates.count)
                    : NULL;
    if (!reason && setup.candidates.count)
        trials_reserve(device);
    return reason;
}

static void timing_begin(struct device *device, const struct launch_list *all, bool is_examined)
{
    if (!job_times())
        return;
    workload_record(device, all, is_examined && config_times_cache());
    cache_enter(device);
}

static void job_begin(struct device *device, const struct launch_list *all)
{
    timing_begin(device, all, true);
}

static void job_end(struct device *device)
{
    if (job_times())
        cache_leave(device);
}

static const char *job_prepare(struct device *device)
{
    job.previous = NULL;
    const char *reason = timing_prepare(device);
    if (!reason && job_reruns())
        reason = rerun_prepare(device);
    if (!reason && config.shadow)
        shadow_reserve(device);
    return reason;
}

/* Cache timing comes last: it leaves the launch as run, but does not look at what changed. */
static CUresult launch_measure(const struct stretch *kernel)
{
    const struct undo *undo = kernel->undo;
    const struct launch *launch = kernel->launches;
    CUresult result = setup.reference_count ? twin_replay_measure(undo, launch) : CUDA_SUCCESS;
    if (!result && job_reruns())
        result = rerun_measure(undo, launch, job.previous);
    job.previous = launch;
    return result ? result : spans_time_kernel(kernel);
}

static void launch_skip(const struct launch *launch, const char *reason)
{
    job.previous = NULL;
    twin_replay_skip(launch, reason);
    if (job_reruns())
        skip_launch(TRACE_RERUNS, launch, reason);
    spans_skip_kernel(launch, reason);
}

static void node_before(struct device *device, const struct launch *launch)
{
    if (launch->opens_call)
        job.product_fault = shadow_begin_product(device, &launch->origin.product->product,
                                                 launch->call, launch->naming.layer);
    job.begun = launch->id;
    job.is_shadowed = config.shadow && !ruled_begin(device, launch, device->stream, NULL);
}

static CUresult node_check(const struct stretch *kernel)
{
    const struct launch *launch = kernel->launches;
    if (launch->closes_call)
        skip_call(launch->call, launch->naming.layer,
                  job.product_fault ? job.product_fault : shadow_finish(launch->call, 0));
    if (job.is_shadowed)
        skip_launch(TRACE_SHADOW, launch, shadow_finish(0, launch->id));
    job.is_shadowed = false;
    return CUDA_SUCCESS;
}

static CUresult node_measure(const struct stretch *kernel)
{
    node_check(kernel);
    return launch_measure(kernel);
}

/* A node that got as far as node_before has been dealt with there, unless its check is in hand. */
static void check_skip(const struct launch *launch, const char *reason)
{
    if (launch->closes_call) {
        shadow_cancel(launch->call, 0);
        skip_call(launch->call, launch->naming.layer, reason);
    }
    if (config.shadow && launch->id != job.begun)
        ruled_begin(NULL, launch, NULL, reason);
    else if (job.is_shadowed)
        skip_launch(TRACE_SHADOW, launch, reason);
    shadow_cancel(0, launch->id);
    job.is_shadowed = false;
}

static void node_skip(const struct launch *launch, const char *reason)
{
    launch_skip(launch, reason);
    check_skip(launch, reason);
}

static void trials_begin(struct device *device, const struct launch_list *all)
{
    timing_begin(device, all, false);
}

static const struct stretch_job *const stretch_jobs[] = {&window_spans, &layer_spans, &trials,
                                                         NULL};

const struct window_job trial_job = {
    .prepare = timing_prepare,
    .begin = trials_begin,
    .end = job_end,
    .stretch_jobs = (const struct stretch_job *const[]){&trials, NULL},
};

const struct window_job eager_job = {
    .prepare = job_prepare,
    .begin = job_begin,
    .end = job_end,
    .stretch_jobs = stretch_jobs,
    .measure = launch_measure,
    .skip = launch_skip,
    .runs = job_runs,
};

const struct window_job graph_job = {
    .prepare = job_prepare,
    .begin = job_begin,
    .end = job_end,
    .stretch_jobs = stretch_jobs,
    .before = node_before,
    .measure = node_measure,
    .skip = node_skip,
    .runs = job_runs,
};

const struct window_job sample_job = {
    .prepare = job_prepare,
    .begin = job_begin,
    .end = job_end,
    .stretch_jobs = (const struct stretch_job *const[]){NULL},
    .takes = rotation_takes_node,
    .before = node_before,
    .measure = node_check,
    .skip = check_skip,
};
