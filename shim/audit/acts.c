#include "shim/audit/acts.h"

#include "shim/audit/footprints.h"
#include "shim/audit/glimpses.h"
#include "shim/program/gate.h"
#include "shim/program/recorder.h"
#include "shim/program/streams.h"
#include "shim/program/table.h"

/* The act that last recorded an event, or the bytes that a graph's node asks L2 to keep. */
struct noted {
    uint64_t key, value;
};

static PROCESS_STATE struct {
    _Atomic uint64_t last;
    struct table events, node_windows;
} acts;

uint64_t acts_last(void)
{
    return acts.last;
}

static uint64_t noted_get(const struct table *table, uint64_t key)
{
    const struct noted *noted = table_find(table, key);
    return noted ? noted->value : 0;
}

static void noted_set(struct table *table, uint64_t key, uint64_t value)
{
    struct noted *noted = table_get(table, key, sizeof *noted);
    if (noted)
        noted->value = value;
}

static uint64_t event_key(CUevent event)
{
    return key_join(0, (uintptr_t)event);
}

static struct trace_act act_on_host(struct scene scene, enum trace_act_kind kind)
{
    return (struct trace_act){.since = scene.since,
                              .host_ns = clock_ns(),
                              .kind = kind,
                              .thread = gate_thread(),
                              .device = scene.device ? (uint32_t)scene.device->ordinal : 0};
}

static struct trace_act act_in_stream(struct scene scene, enum trace_act_kind kind)
{
    struct trace_act act = act_on_host(scene, kind);
    CUcontext context = scene.device ? scene.device->context : NULL;
    act.stream = streams_id(scene.stream, context);
    act.stream_kind = streams_kind(scene.stream, context);
    return act;
}

static uint64_t act_add(struct trace_act act)
{
    act.id = ++acts.last;
    recorder_add(&(struct trace_record){.tag = TRACE_ACT, .act = act});
    return act.id;
}

void acts_launch(struct scene scene, const struct launch *launch)
{
    struct trace_act act = act_in_stream(scene, TRACE_ACT_WORK);
    act.launch = launch->id;
    act.footprint = footprint_see(launch);
    const CUlaunchAttribute *attributes = launch->config.attrs;
    for (unsigned i = 0; i < launch->config.numAttrs; i++)
        if (attributes[i].id == CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW)
            act.value = window_persisting_bytes(&attributes[i].value.accessPolicyWindow);
    act_add(act);
}

/* The nodes' handles may be gone by the time that the graph is launched. */
void acts_instantiated(const struct graph *graph)
{
    for (size_t i = 0; graph && i < graph->count; i++) {
        CUlaunchAttributeValue value = {0};
        if (graph->nodes[i].launch.kernel &&
            !cu.GraphKernelNodeGetAttribute(graph->nodes[i].handle,
                                            CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW, &value) &&
            window_persisting_bytes(&value.accessPolicyWindow))
            noted_set(&acts.node_windows, key_join(graph->id, i),
                      value.accessPolicyWindow.num_bytes);
    }
}

void acts_graph(struct scene scene, const struct graph *graph, uint64_t first_launch)
{
    struct trace_act act = act_in_stream(scene, TRACE_ACT_WORK);
    for (size_t rank = 0; graph && rank < graph->count; rank++) {
        const struct graph_node *node = graph_node_at(graph, rank);
        if (!graph_node_runs(node))
            continue;
        act.launch = first_launch + rank;
        act.footprint = footprint_see(&node->launch);
        act.value = noted_get(&acts.node_windows, key_join(graph->id, graph->order[rank]));
        act_add(act);
    }
    if (!graph || graph->has_events)
        acts_plain(scene, TRACE_ACT_OPAQUE, 0);
}

void acts_event_recorded(struct scene scene, CUevent event)
{
    bool captured = stream_is_capturing(scene.stream);
    noted_set(&acts.events, event_key(event),
              captured ? 0 : act_add(act_in_stream(scene, TRACE_ACT_RECORD)));
}

void acts_stream_waits(struct scene scene, CUevent event)
{
    if (stream_is_capturing(scene.stream))
        return;
    struct trace_act act = act_in_stream(scene, TRACE_ACT_STREAM_WAIT);
    act.event = noted_get(&acts.events, event_key(event));
    act_add(act);
}

void acts_elapsed(struct scene scene, CUevent start, CUevent end, float milliseconds)
{
    struct trace_act act = act_on_host(scene, TRACE_ACT_ELAPSED);
    act.start_event = noted_get(&acts.events, event_key(start));
    act.event = noted_get(&acts.events, event_key(end));
    act.value = milliseconds > 0 ? (uint64_t)((double)milliseconds * 1e6) : 0;
    glimpses_take(scene.device, act_add(act));
}

void acts_host_waited(struct scene scene, enum trace_act_kind kind, CUevent event, bool incidental)
{
    struct trace_act act =
        kind == TRACE_ACT_STREAM_DONE ? act_in_stream(scene, kind) : act_on_host(scene, kind);
    act.event = event ? noted_get(&acts.events, event_key(event)) : 0;
    act.incidental = incidental;
    uint64_t id = act_add(act);
    if (!incidental && glimpses_in_warm_up())
        glimpses_take(scene.device, id);
}

void acts_plain(struct scene scene, enum trace_act_kind kind, uint64_t value)
{
    struct trace_act act =
        kind == TRACE_ACT_L2_WINDOW ? act_in_stream(scene, kind) : act_on_host(scene, kind);
    act.value = value;
    act_add(act);
}
