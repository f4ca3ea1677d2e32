#include "shim/program/graphs.h"

#include "shim/program/recorder.h"
#include "shim/program/streams.h"
#include "shim/program/table.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static PROCESS_STATE struct {
    struct table by_exec;
    uint32_t last_id;
} graphs;

static void graph_take(struct graph *graph, size_t parent, CUgraph source)
{
    if (graph_read(graph, parent, source))
        return;
    recorder_note("the nodes of a graph could not be read: only --full times its kernels, "
                  "and they are not named");
    graphs_destroyed(address_pointer(graph->key));
}

void graphs_instantiated(CUgraphExec exec, CUgraph source)
{
    graphs_destroyed(exec);
    struct graph *graph = table_get(&graphs.by_exec, (uintptr_t)exec, sizeof *graph);
    if (graph) {
        graph->id = ++graphs.last_id;
        graph_take(graph, GRAPH_ROOT, source);
    }
}

struct graph *graphs_find(CUgraphExec exec)
{
    return table_find(&graphs.by_exec, (uintptr_t)exec);
}

static struct graph *graph_to_change(CUgraphExec exec)
{
    struct graph *graph = graphs_find(exec);
    if (graph)
        graph->named_at = graph->opening_rank = graph->expected_end = 0;
    return graph;
}

/* The driver has accepted a change, so a node that is not found leaves the mirror stale. */
static struct graph_node *node_find(struct graph *graph, CUgraphNode handle)
{
    for (size_t i = 0; graph && i < graph->count; i++)
        if (graph->nodes[i].handle == handle)
            return &graph->nodes[i];
    if (graph)
        graph->refusal = "its graph was changed in a way that kshim could not follow";
    return NULL;
}

void graphs_updated(CUgraphExec exec, CUgraphNode handle, CUgraph source)
{
    struct graph *graph = graph_to_change(exec);
    const struct graph_node *node = handle ? node_find(graph, handle) : NULL;
    if (graph && (node || !handle))
        graph_take(graph, node ? (size_t)(node - graph->nodes) : GRAPH_ROOT, source);
}

void graphs_node_updated(CUgraphExec exec, CUgraphNode handle, struct node_update update)
{
    struct graph_node *node = node_find(graph_to_change(exec), handle);
    union {
        CUDA_KERNEL_NODE_PARAMS_v2 kernel;
        CUDA_MEMCPY3D copy;
        CUDA_MEMSET_NODE_PARAMS set;
    } params;
    if (!node || !update.params)
        return;
    memset(&params, 0, sizeof params);
    memcpy(&params, update.params, MIN(update.bytes, sizeof params));
    if (update.type == CU_GRAPH_NODE_TYPE_KERNEL)
        node_set_kernel(node, &params.kernel);
    else if (update.type == CU_GRAPH_NODE_TYPE_MEMCPY)
        node_set_copy(node, &params.copy);
    else if (update.type == CU_GRAPH_NODE_TYPE_MEMSET)
        node_set_memset(node, &params.set);
}

void graphs_node_enabled(CUgraphExec exec, CUgraphNode handle, bool enabled)
{
    struct graph_node *node = node_find(graph_to_change(exec), handle);
    if (node)
        node->disabled = !enabled;
}

void graphs_destroyed(CUgraphExec exec)
{
    struct graph *graph = graphs_find(exec);
    if (!graph)
        return;
    for (size_t i = 0; i < graph->count; i++)
        launch_free(&graph->nodes[i].launch);
    free(graph->nodes);
    free(graph->order);
    table_remove(&graphs.by_exec, graph->key);
}

void graph_name(struct graph *graph, struct device *device)
{
    uint64_t version = probes_version() + 1;
    if (graph->named_at == version)
        return;
    graph->named_at = streams_any_capturing() ? 0 : version;
    for (size_t rank = 0; rank < graph->count; rank++) {
        struct graph_node *node = graph_node_at(graph, rank);
        const struct captured_product *captured = node->launch.origin.product;
        if (node->named_at == version || !graph_node_runs(node))
            continue;
        node->sighting = captured ? names_of_product(device, &captured->product.gemm)
                                  : names_of_launch(device, &node->launch);
        node->named_at = graph->named_at;
    }
}
