#include "shim/examine/examine.h"

#include "shim/examine/job.h"
#include "shim/examine/nodes.h"
#include "shim/examine/ruled.h"
#include "shim/examine/shadow.h"
#include "shim/program/config.h"
#include "shim/program/recorder.h"
#include "shim/program/steps.h"
#include "shim/replay/pause.h"
#include "shim/replay/reach.h"
#include "shim/timing/activity.h"

#define MAX_ATTEMPTS 3
#define MAX_GROUPS 32 /* a script with no main loop would otherwise be examined throughout */
#define MAX_GUESSES 4 /* steps that are examined in case they prove to be the first prefill */

static PROCESS_STATE struct {
    unsigned groups, guesses;
    bool has_chosen;
    bool one_by_one; /* windows hold one launch, which leaves the host no time to change memory */

    /* Of the current step. */
    bool try_again;
    bool stalled;
} examine;

static bool step_is_guessed(void)
{
    return config.at.choice == STEP_KIND_NUMBER && config.at.kind == TRACE_PREFILL &&
           config.at.number == 0 && examine.guesses < MAX_GUESSES && steps_may_prove_prefill();
}

static bool step_matches(void)
{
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

static bool step_is_chosen(void)
{
    bool is_chosen = config_examines() && (step_matches() || step_is_guessed());
    examine.has_chosen |= is_chosen;
    return is_chosen;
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

void examine_break(const char *event)
{
    (void)event;
    examine_barrier();
}

static const char *step_refusal(const struct device *device)
{
    return examine.stalled ? PAUSE_BUSY : device ? NULL : "the thread has no current context";
}

static const char *replay_refusal(const struct device *device)
{
    return activity_running() ? step_refusal(device) : "CUPTI is not attached";
}

static bool launch_enclose(struct device *device, const struct launch *launch, CUstream stream)
{
    const char *reason = replay_refusal(device);
    if (!reason)
        reason = reach_refusal(device, launch, stream);
    if (!reason && window_fits(device, stream, launch))
        return true;
    examine_barrier();
    if (launch->kind != TRACE_KERNEL)
        return false;
    if (!reason && !(reason = step_refusal(device)))
        reason = outcome_note(window_open(&eager_job, device, stream, launch, 1));
    if (reason)
        eager_job.skip(launch, reason);
    return !reason;
}

struct examined examine_launch(struct device *device, const struct launch *launch, CUstream stream,
                               const struct alteration *alteration)
{
    (void)alteration;
    struct examined examined = {0};
    bool crosses_bus = launch->kind == TRACE_UPLOAD || launch->kind == TRACE_DOWNLOAD;
    bool is_chosen = !crosses_bus && step_is_chosen();
    if (!is_chosen || !job_replays(launch))
        examine_barrier();
    else
        examined.is_windowed = launch_enclose(device, launch, stream);
    if (is_chosen && config.shadow && launch->kind == TRACE_KERNEL &&
        !outcome_note(ruled_begin(device, launch, stream, step_refusal(device))))
        examined.shadowed = (struct shadowed){launch->id, launch->naming.layer};
    return examined;
}

void examine_launched(struct examined examined, bool was_graph, bool accepted)
{
    struct launch launch = {.id = examined.shadowed.launch,
                            .naming.layer = examined.shadowed.layer};
    if (launch.id && accepted)
        skip_launch(TRACE_SHADOW, &launch, outcome_note(shadow_finish(0, launch.id)));
    if (launch.id)
        shadow_cancel(0, launch.id);
    if (examined.is_windowed && (was_graph || examine.one_by_one))
        examine_barrier();
}

bool examine_graph(struct device *device, const struct graph *graph, CUstream stream,
                   const struct alteration *alterations, struct launch_list *nodes)
{
    (void)alterations;
    if (!step_is_chosen() || !nodes_list(nodes, graph))
        return false;
    const char *reason = graph->refusal ? graph->refusal : replay_refusal(device);
    if (!reason && !(reason = nodes_refusal(nodes)))
        reason = outcome_note(window_open(&graph_job, device, stream, nodes->items, nodes->count));
    for (size_t i = 0; reason && i < nodes->count; i++)
        if (nodes->items[i].kind == TRACE_KERNEL)
            graph_job.skip(&nodes->items[i], reason);
    return !reason;
}

bool examine_product(struct device *device, const struct product *product, uint64_t call,
                     trace_id layer, const struct alteration *alteration)
{
    (void)alteration;
    if (!config.shadow || !step_is_chosen())
        return false;
    const char *reason = step_refusal(device);
    if (!reason)
        reason = outcome_note(shadow_begin_product(device, product, call, layer));
    skip_call(call, layer, reason);
    return !reason;
}

void examine_product_end(uint64_t call, trace_id layer, bool accepted)
{
    skip_call(call, layer, accepted ? outcome_note(shadow_finish(call, 0)) : NULL);
    shadow_cancel(call, 0);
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
    shadow_cancel(0, 0);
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
    ruled_end();
    struct step_group *group = step_is_chosen() ? steps_group() : NULL;
    if (group) {
        examine.groups += !group->examined;
        /* The first retry has saved whatever could be; if that failed, the host is the writer. */
        examine.one_by_one = examine.try_again && group->examined % MAX_ATTEMPTS == 1;
        group->examined = examine.try_again ? group->examined + 1 : MAX_ATTEMPTS;
    }
    examine.guesses += step_is_guessed();
    examine.try_again = examine.stalled = false;
}

void examine_finish(void)
{
    window_abandon("the program exited without waiting for it");
    ruled_end();
    if (config_examines() && config.at.choice != STEP_DEFAULT && !examine.has_chosen)
        recorder_note("KSHIM_AT chose no step, so nothing was examined; `kshim report --by step` "
                      "lists the steps");
}
