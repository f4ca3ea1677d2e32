#include "shim/examine/nodes.h"

#include "shim/examine/ab/shapes.h"
#include "shim/examine/binding.h"
#include "shim/examine/job.h"
#include "shim/examine/unit.h"
#include "shim/program/config.h"
#include "shim/replay/pause.h"

#include <stdlib.h>

/* Marks the first and last kernel of the call that begins at `first`, if they are all still there
 * with nothing between. Returns where the call ends. */
static size_t call_mark(const struct launch_list *list, size_t first)
{
    size_t count = unit_length(list, first);
    struct launch *start = &list->items[first], *opening = NULL, *closing = NULL;
    for (struct launch *launch = start; launch < start + count; launch++) {
        closing = launch->kind == TRACE_KERNEL ? launch : closing;
        opening = opening ? opening : closing;
    }
    if (opening && unit_is_whole(start, count))
        opening->opens_call = closing->closes_call = true;
    else if (opening)
        skip_call(start->call, start->naming.layer,
                  "its nodes were changed after they were captured");
    return first + count;
}

static bool nodes_copy(struct launch_list *list, const struct graph *graph)
{
    bool whole = (list->items = calloc(graph->count + 1, sizeof *list->items));
    for (size_t rank = 0; whole && rank < graph->count; rank++)
        if (graph_node_runs(graph_node_at(graph, rank)))
            whole = launch_copy(&list->items[list->count++], &graph_node_at(graph, rank)->launch);
    return whole;
}

bool nodes_list_for_trials(struct launch_list *list, const struct graph *graph)
{
    bool is_due = false;
    for (size_t i = 0; !is_due && i < graph->count; i++)
        is_due = graph_node_runs(&graph->nodes[i]) && shape_if_due(graph->nodes[i].launch.shape);
    launch_list_free(list);
    return is_due && nodes_copy(list, graph);
}

bool nodes_list(struct launch_list *list, const struct graph *graph)
{
    if (!nodes_copy(list, graph)) {
        skip_launch(config.shadow ? TRACE_SHADOW : TRACE_CACHE, &(struct launch){0},
                    PAUSE_TOO_LARGE);
        return false;
    }
    bool has_work = false;
    for (size_t i = 0; i < list->count;) {
        const struct launch *launch = &list->items[i];
        has_work |= launch->kind == TRACE_KERNEL && (job_replays(launch) || launch->call ||
                                                     binding_refusal(launch) != BINDING_NO_RULE);
        i = launch->call && config.shadow ? call_mark(list, i) : i + 1;
    }
    return has_work;
}

static bool node_is(const struct graph_node *node, enum trace_launch_kind kind)
{
    return graph_node_runs(node) && node->launch.kind == kind;
}

/* Downloads are left out of a replay, so no upload may depend on one. */
const char *nodes_refusal(const struct graph *graph)
{
    const struct graph_node *end = graph->nodes + graph->count;
    for (const struct graph_node *out = graph->nodes; out < end; out++)
        for (const struct graph_node *in = graph->nodes; node_is(out, TRACE_DOWNLOAD) && in < end;
             in++)
            if (node_is(in, TRACE_UPLOAD) &&
                in->launch.source < out->launch.address + out->launch.bytes &&
                out->launch.address < in->launch.source + in->launch.bytes)
                return "its graph uploads from memory that it also downloads to";
    return graph->refusal;
}
