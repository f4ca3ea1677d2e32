#include "shim/program/graphs.h"

#include "shim/program/recorder.h"
#include "shim/program/streams.h"
#include "shim/program/table.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MAX_CAPTURES (1u << 18)
#define ROOT SIZE_MAX

struct capture {
    uint64_t key;
    uint64_t contents; /* node handles are reused, and a node can be changed after capture */
    struct origin origin;
};

static PROCESS_STATE struct {
    struct table by_exec, captures;
    uint32_t last_id;
} graphs;

static uint64_t launch_contents(const struct launch *launch)
{
    return XXH3_64bits_withSeed(launch->words, launch->word_count * sizeof *launch->words,
                                launch->kernel ? launch->kernel->name_key : 0);
}

void graphs_captured(CUgraphNode node, const struct launch *launch, const struct origin *origin)
{
    if (table_count(&graphs.captures) > MAX_CAPTURES)
        table_clear(&graphs.captures);
    struct capture *capture =
        node ? table_get(&graphs.captures, (uintptr_t)node, sizeof *capture) : NULL;
    if (capture)
        *capture = (struct capture){capture->key, launch_contents(launch), *origin};
}

static void node_clear(struct graph_node *node)
{
    launch_free(&node->launch);
    node->origin = (struct origin){0};
    node->sighting = (struct sighting){0};
    node->named_at = 0;
}

static void kernel_take(struct graph_node *node, const CUDA_KERNEL_NODE_PARAMS_v2 *p)
{
    CUlaunchConfig config = {
        p->gridDimX,  p->gridDimY,       p->gridDimZ, p->blockDimX, p->blockDimY,
        p->blockDimZ, p->sharedMemBytes, NULL,        NULL,         0};
    launch_init_kernel(&node->launch, p->func ? p->func : (CUfunction)p->kern, &config, false,
                       p->kernelParams, p->extra);
}

static void kernel_read(struct graph_node *node, CUgraphNode handle)
{
    CUDA_KERNEL_NODE_PARAMS_v2 params = {0};
    if (cu.GraphKernelNodeGetParams(handle, &params) == CUDA_SUCCESS)
        kernel_take(node, &params);
    const struct capture *capture = table_find(&graphs.captures, (uintptr_t)handle);
    if (capture && capture->contents == launch_contents(&node->launch))
        node->origin = capture->origin;
}

static void node_read(struct graph_node *node, CUgraphNode handle)
{
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    CUDA_MEMCPY3D copy = {0};
    CUDA_MEMSET_NODE_PARAMS set = {0};
    cu.GraphNodeGetType(handle, &type);
    node_clear(node);
    node->is_work = type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_MEMCPY ||
                    type == CU_GRAPH_NODE_TYPE_MEMSET;
    if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
        kernel_read(node, handle);
    } else if (type == CU_GRAPH_NODE_TYPE_MEMCPY) {
        cu.GraphMemcpyNodeGetParams(handle, &copy);
        node->launch.kind = launch_direction(copy.srcMemoryType == CU_MEMORYTYPE_HOST,
                                             copy.dstMemoryType == CU_MEMORYTYPE_HOST);
        node->launch.bytes = copy.WidthInBytes * copy.Height * copy.Depth;
    } else if (type == CU_GRAPH_NODE_TYPE_MEMSET) {
        cu.GraphMemsetNodeGetParams(handle, &set);
        node->launch.kind = TRACE_MEMSET;
        node->launch.bytes = set.width * set.height * set.elementSize;
    } else if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
        cu.GraphChildGraphNodeGetGraph(handle, &node->unread);
    } else if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
        recorder_note("a graph has a conditional node: the kernels in it are timed, not named");
    }
}

static bool nodes_append(struct graph *graph, size_t parent, const CUgraphNode *handles,
                         size_t count)
{
    struct graph_node *nodes = reallocarray(graph->nodes, graph->count + count, sizeof *nodes);
    if (!nodes)
        return false;
    if (parent == ROOT) {
        graph->own_count = count;
    } else {
        nodes[parent].first_child = graph->count;
        nodes[parent].child_count = count;
    }
    graph->nodes = nodes;
    for (size_t i = 0; i < count; i++)
        nodes[graph->count++] = (struct graph_node){.handle = handles[i]};
    return true;
}

/* Reads `source` into the nodes under `parent`, which are made the first time. */
static bool level_read(struct graph *graph, size_t parent, CUgraph source)
{
    size_t count = 0;
    if (cu.GraphGetNodes(source, NULL, &count) != CUDA_SUCCESS)
        return false;
    if (!count)
        return true;
    size_t known = parent == ROOT ? graph->own_count : graph->nodes[parent].child_count;
    CUgraphNode *handles = calloc(count, sizeof *handles);
    bool whole = handles && cu.GraphGetNodes(source, handles, &count) == CUDA_SUCCESS &&
                 (known ? known == count : nodes_append(graph, parent, handles, count));
    size_t first = parent == ROOT ? 0 : graph->nodes[parent].first_child;
    for (size_t i = 0; whole && i < count; i++)
        node_read(&graph->nodes[first + i], handles[i]);
    free(handles);
    return whole;
}

static void graph_read(struct graph *graph, size_t parent, CUgraph source)
{
    bool whole = level_read(graph, parent, source);
    for (size_t i = 0; whole && i < graph->count; i++) {
        CUgraph child = graph->nodes[i].unread;
        graph->nodes[i].unread = NULL;
        whole = !child || level_read(graph, i, child);
    }
    if (!whole) {
        recorder_note("the nodes of a graph could not be read: its kernels are timed, not named");
        graphs_destroyed(address_pointer(graph->key));
    }
}

void graphs_instantiated(CUgraphExec exec, CUgraph source)
{
    graphs_destroyed(exec);
    struct graph *graph = table_get(&graphs.by_exec, (uintptr_t)exec, sizeof *graph);
    if (graph) {
        graph->id = ++graphs.last_id;
        graph_read(graph, ROOT, source);
    }
}

struct graph *graphs_find(CUgraphExec exec)
{
    return table_find(&graphs.by_exec, (uintptr_t)exec);
}

static struct graph_node *node_find(struct graph *graph, CUgraphNode handle)
{
    for (size_t i = 0; graph && i < graph->count; i++)
        if (graph->nodes[i].handle == handle)
            return &graph->nodes[i];
    return NULL;
}

void graphs_updated(CUgraphExec exec, CUgraphNode handle, CUgraph source)
{
    struct graph *graph = graphs_find(exec);
    const struct graph_node *node = handle ? node_find(graph, handle) : NULL;
    if (graph && (node || !handle))
        graph_read(graph, node ? (size_t)(node - graph->nodes) : ROOT, source);
}

void graphs_node_updated(CUgraphExec exec, CUgraphNode handle, const void *params, size_t size)
{
    struct graph_node *node = node_find(graphs_find(exec), handle);
    if (!node)
        return;
    CUDA_KERNEL_NODE_PARAMS_v2 widest = {0};
    memcpy(&widest, params, MIN(size, sizeof widest));
    trace_id stack = node->origin.stack;
    node_clear(node);
    node->origin.stack = stack;
    kernel_take(node, &widest);
}

void graphs_node_enabled(CUgraphExec exec, CUgraphNode handle, bool enabled)
{
    struct graph_node *node = node_find(graphs_find(exec), handle);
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
    table_remove(&graphs.by_exec, graph->key);
}

void graph_name(struct graph *graph, struct device *device)
{
    uint64_t version = names_version() + 1;
    for (size_t i = 0; i < graph->count; i++) {
        struct graph_node *node = &graph->nodes[i];
        if (node->named_at == version || !graph_node_runs(node))
            continue;
        node->sighting = node->origin.is_product ? names_of_product(device, &node->origin.operands)
                                                 : names_of_launch(device, &node->launch);
        node->named_at = streams_any_capturing() ? 0 : version;
    }
}
