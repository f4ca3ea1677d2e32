#include "shim/hook/graph_changes.h"

#include "shim/program/config.h"
#include "shim/program/landmarks.h"

static PROCESS_STATE bool has_deferred;

bool graph_changes_are_routine(void)
{
    return has_deferred;
}

void graph_changes_catch_up(CUgraphExec exec)
{
    struct graph *graph = graphs_find(exec);
    if (!graph || !graph->is_behind)
        return;
    graph->is_behind = false;
    CUgraph source = stamped_graphs_source(exec);
    if (source)
        graphs_updated(exec, NULL, source);
    else
        graphs_destroyed(exec);
}

/* An update leaves the numbers of nodes alone, so counting can go on if steps open as they did. */
static bool update_defer(CUgraphExec exec, CUgraph source, const struct landmark *landmark)
{
    struct graph *graph = graphs_find(exec);
    stamped_graphs_renew(exec, source);
    if (!graph)
        return false;
    graph->is_behind = landmark && landmark->is_known && !landmark->tokens &&
                       stamped_graphs_source(exec) && graph->opening_rank &&
                       graph_node_is_alike(graph, graph->opening_rank - 1, source);
    has_deferred |= graph->is_behind;
    return graph->is_behind;
}

static void node_change(const struct call *call, CUgraphExec exec)
{
    graph_changes_catch_up(exec);
    if (call->kind == CALL_ENABLE_NODE) {
        graphs_node_enabled(exec, call->node, call->value);
        stamped_graphs_bar(exec);
        return;
    }
    if (call->graph)
        graphs_updated(exec, call->node, call->graph);
    else
        graphs_node_updated(exec, call->node, call->update);
    stamped_graphs_renew(exec, NULL);
}

void graph_changes_see(const struct call *call, CUgraphExec exec)
{
    struct landmark *landmark = landmarks_find(exec);
    if (call->kind == CALL_INSTANTIATE) {
        landmarks_forget(exec);
        graphs_instantiated(exec, call->graph);
        if (!config_is_full())
            stamped_graphs_instantiated(exec, call->graph, call->device);
    } else if (call->kind == CALL_DESTROY_GRAPH) {
        landmarks_forget(exec);
        graphs_destroyed(exec);
        stamped_graphs_destroyed(exec);
    } else if (call->node) {
        node_change(call, exec);
    } else if (update_defer(exec, call->graph, landmark)) {
        return;
    } else {
        graphs_updated(exec, NULL, call->graph);
    }
    if (landmark)
        landmark->is_known = false;
}
