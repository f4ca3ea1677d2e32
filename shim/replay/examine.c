#include "shim/replay/examine.h"

#include "shim/program/config.h"
#include "shim/program/steps.h"
#include "shim/replay/cache.h"
#include "shim/replay/graph_job.h"
#include "shim/replay/pause.h"
#include "shim/replay/reach.h"
#include "shim/replay/shadow.h"
#include "shim/timing/activity.h"

#define MAX_ATTEMPTS 3
#define MAX_GROUPS 32 /* a script with no main loop would otherwise be examined throughout */

static PROCESS_STATE struct {
    unsigned groups;
    bool one_by_one; /* windows hold one launch, which leaves the host no time to change memory */

    /* Of the current step. */
    bool try_again;
    bool stalled;
} examine;

static bool step_is_chosen(void)
{
    if (!config_examines())
        return false;
    const struct trace_step *step = steps_current();
    const struct step_group *group = steps_group();
    bool due = step->warm && group && group->examined < MAX_ATTEMPTS;
    switch (config.at.choice) {
    case STEP_ALL:
        return true;
    case STEP_NUMBER:
        return step->index == config.at.number;
    case STEP_KIND:
        return step->kind == config.at.kind && due;
    case STEP_KIND_NUMBER:
        return step->kind == config.at.kind && group && group->ended == config.at.number;
    default:
        return step->index == 0 ||
               (due && (step->kind != TRACE_OTHER || examine.groups < MAX_GROUPS));
    }
}

/* One time-out is enough for a step: each further launch would wait as long. */
static const char *outcome_note(const char *reason)
{
    examine.stalled |= reason == PAUSE_BUSY;
    examine.try_again |=
        reason == PAUSE_BUSY || reason == PAUSE_CAPTURING || reason == UNDO_UNSAVED;
    return reason;
}

void examine_barrier(void)
{
    outcome_note(window_close());
}

static const char *step_refusal(const struct device *device)
{
    return examine.stalled ? PAUSE_BUSY : device ? NULL : "the thread has no current context";
}

static const char *replay_refusal(const struct device *device)
{
    return activity_running() ? step_refusal(device) : "CUPTI is not attached";
}

bool examine_launch(struct device *device, const struct launch *launch, CUstream stream)
{
    bool crosses_bus = launch->kind == TRACE_UPLOAD || launch->kind == TRACE_DOWNLOAD;
    if (!config_times_cache() || crosses_bus || !step_is_chosen()) {
        examine_barrier();
        return false;
    }
    const char *reason = replay_refusal(device);
    if (!reason)
        reason = reach_refusal(device, launch, stream);
    if (!reason && window_fits(device, stream, launch))
        return true;
    examine_barrier();
    if (launch->kind != TRACE_KERNEL)
        return false;
    if (!reason && !(reason = step_refusal(device)))
        reason = outcome_note(window_open(&cache_job, device, stream, launch, 1));
    if (reason)
        cache_job.skip(launch, reason);
    return !reason;
}

void examine_launched(bool was_graph)
{
    if (was_graph || examine.one_by_one)
        examine_barrier();
}

bool examine_graph(struct device *device, const struct graph *graph, CUstream stream,
                   struct launch_list *nodes)
{
    if (!step_is_chosen() || !graph_job_list(nodes, graph))
        return false;
    const char *reason = graph->refusal ? graph->refusal : replay_refusal(device);
    if (!reason && !(reason = graph_job_refusal(nodes)))
        reason = outcome_note(window_open(&graph_job, device, stream, nodes->items, nodes->count));
    for (size_t i = 0; reason && i < nodes->count; i++)
        if (nodes->items[i].kind == TRACE_KERNEL)
            graph_job.skip(&nodes->items[i], reason);
    return !reason;
}

bool examine_product(struct device *device, const struct product *product, uint64_t call,
                     trace_id layer)
{
    if (!config.shadow || !step_is_chosen())
        return false;
    const char *reason = step_refusal(device);
    if (!reason)
        reason = outcome_note(shadow_begin(device, product, call, layer));
    if (reason)
        skip_record(TRACE_SHADOW, 1, call, layer, reason);
    return !reason;
}

void examine_product_end(uint64_t call, trace_id layer, bool accepted)
{
    const char *reason = accepted ? outcome_note(shadow_finish(call)) : NULL;
    shadow_cancel(call);
    if (reason)
        skip_record(TRACE_SHADOW, 1, call, layer, reason);
}

static struct device *scratch_holder(void)
{
    struct device *device = device_list();
    while (device && !device_holds_scratch(device))
        device = device->next;
    return device;
}

/* Freeing waits for the GPU, so the program has to be paused. */
static void scratch_release(void)
{
    shadow_cancel(0);
    for (struct device *device = device_list(); device; device = device->next)
        device_release(device);
}

void examine_rest(void)
{
    examine_barrier();
    if (scratch_holder() && !shadow_pending() && pause_is_free())
        scratch_release();
}

bool examine_release(void)
{
    examine_barrier();
    uint64_t deadline;
    struct device *holder = scratch_holder();
    if (!holder || (!pause_is_free() && pause_begin(holder, &deadline)))
        return false;
    scratch_release();
    return true;
}

void examine_step_end(void)
{
    examine_rest();
    struct step_group *group = step_is_chosen() ? steps_group() : NULL;
    if (group) {
        examine.groups += !group->examined;
        /* The first retry has saved whatever could be; if that failed, the host is the writer. */
        examine.one_by_one = examine.try_again && group->examined % MAX_ATTEMPTS == 1;
        group->examined = examine.try_again ? group->examined + 1 : MAX_ATTEMPTS;
    }
    examine.try_again = examine.stalled = false;
}

void examine_finish(void)
{
    window_abandon("the program exited without waiting for it");
}
