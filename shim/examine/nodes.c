#include "shim/examine/nodes.h"

#include "shim/examine/binding.h"
#include "shim/examine/job.h"
#include "shim/program/config.h"
#include "shim/replay/pause.h"

#include <stdlib.h>

/* Marks the first and last kernel of the call that begins at `first`, if they are all still there
 * with nothing between. Returns where the call ends. */
static size_t call_mark(const struct launch_list *list, size_t first)
{
    const struct launch *start = &list->items[first];
    struct launch *opening = NULL, *closing = NULL;
    size_t end = first;
    uint32_t kernels = 0;
    for (; end < list->count && list->items[end].call == start->call; end++) {
        if (list->items[end].kind != TRACE_KERNEL)
            continue;
        closing = &list->items[end];
        opening = opening ? opening : closing;
        kernels++;
    }
    if (opening && kernels == start->origin.product->kernels)
        opening->opens_call = closing->closes_call = true;
    else if (opening)
        skip_call(start->call, start->naming.layer,
                  "its nodes were changed after they were captured");
    return end;
}

bool nodes_list(struct launch_list *list, const struct graph *graph)
{
    bool whole = (list->items = calloc(graph->count + 1, sizeof *list->items));
    for (size_t rank = 0; whole && rank < graph->count; rank++)
        if (graph_node_runs(graph_node_at(graph, rank)))
            whole = launch_copy(&list->items[list->count++], &graph_node_at(graph, rank)->launch);
    if (!whole) {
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
