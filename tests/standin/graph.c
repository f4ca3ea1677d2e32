/* Stream capture, and the graphs that it makes. */
#include "tests/standin/internal.h"

#include <stdlib.h>
#include <string.h>

#define MAX_NODES 96

enum edge {
    EDGE_NONE,
    EDGE_PLAIN,
    EDGE_PROGRAMMATIC,
};

struct CUgraphNode_st {
    struct work work;
    size_t index;
    bool disabled;
    void *params[STANDIN_MAX_PARAMS];
};

struct CUgraph_st {
    size_t count;
    enum edge edges[MAX_NODES][MAX_NODES]; /* by the indices of their two ends */
    struct CUgraphNode_st nodes[MAX_NODES];
};

struct CUgraphExec_st {
    uint64_t number, flags;
    CUstream stream; /* of its last launch */
    struct CUgraph_st graph;
};

static CUgraphNode node_add(CUgraph graph, const struct work *work)
{
    if (graph->count == MAX_NODES)
        return NULL;
    graph->nodes[graph->count] = (struct CUgraphNode_st){.work = *work, .index = graph->count};
    return &graph->nodes[graph->count++];
}

CUresult graph_append(CUgraph graph, const struct work *work)
{
    CUgraphNode node = node_add(graph, work);
    bool is_early =
        work->launch.attribute_count &&
        work->launch.attributes[0].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    if (node && node->index)
        graph->edges[node->index - 1][node->index] = is_early ? EDGE_PROGRAMMATIC : EDGE_PLAIN;
    return node ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuStreamBeginCapture(CUstream handle, CUstreamCaptureMode mode)
{
    (void)mode;
    ENTER(NEED_CONTEXT);
    CUstream stream = stream_find(handle);
    if (!handle || !stream || stream->capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    stream->capture = calloc(1, sizeof *stream->capture);
    return stream->capture ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph *graph)
{
    ENTER(NEED_CONTEXT);
    CUstream stream = stream_find(handle);
    if (!stream || !stream->capture)
        return CUDA_ERROR_ILLEGAL_STATE;
    *graph = stream->capture;
    stream->capture = NULL;
    return CUDA_SUCCESS;
}

/* A capture's last node is what the next one will depend on. */
EXPORTED CUresult cuStreamGetCaptureInfo_v3(CUstream handle, CUstreamCaptureStatus *status,
                                            cuuint64_t *id, CUgraph *graph,
                                            const CUgraphNode **dependencies,
                                            const CUgraphEdgeData **edges, size_t *count)
{
    static const CUgraphEdgeData plain_edge;
    static _Thread_local CUgraphNode last;
    ENTER(NEED_CONTEXT);
    CUstream stream = stream_find(handle);
    if (!stream)
        return CUDA_ERROR_INVALID_HANDLE;
    CUgraph capture = stream->capture;
    *status = capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    last = capture && capture->count ? &capture->nodes[capture->count - 1] : NULL;
    if (id)
        *id = (uintptr_t)capture;
    if (graph)
        *graph = capture;
    if (dependencies)
        *dependencies = &last;
    if (edges)
        *edges = &plain_edge;
    if (count)
        *count = last != NULL;
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph)
{
    ENTER(NEED_INIT);
    if (!context_is_active())
        return driver_stale_handle();
    free(graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
    if (!nodes || *count > graph->count)
        *count = graph->count;
    for (size_t i = 0; nodes && i < *count; i++)
        nodes[i] = &graph->nodes[i];
    return CUDA_SUCCESS;
}

EXPORTED CUresult cuGraphGetEdges_v2(CUgraph graph, CUgraphNode *from, CUgraphNode *to,
                                     CUgraphEdgeData *data, size_t *count)
{
    if (hardware.behaviour.hides_edges)
        return CUDA_ERROR_NOT_SUPPORTED;
    *count = 0;
    for (size_t i = 0; i < graph->count * graph->count; i++) {
        enum edge edge = graph->edges[i / graph->count][i % graph->count];
        if (edge && from) {
            from[*count] = &graph->nodes[i / graph->count];
            to[*count] = &graph->nodes[i % graph->count];
            data[*count] = (CUgraphEdgeData){.type = edge == EDGE_PROGRAMMATIC};
        }
        *count += edge != EDGE_NONE;
    }
    return CUDA_SUCCESS;
}

EXPORTED CUresult cuGraphAddDependencies_v2(CUgraph graph, const CUgraphNode *from,
                                            const CUgraphNode *to, const CUgraphEdgeData *data,
                                            size_t count)
{
    for (size_t i = 0; i < count; i++)
        graph->edges[from[i]->index][to[i]->index] = EDGE_PLAIN;
    return data ? CUDA_ERROR_NOT_SUPPORTED : CUDA_SUCCESS;
}

EXPORTED CUresult cuGraphRemoveDependencies_v2(CUgraph graph, const CUgraphNode *from,
                                               const CUgraphNode *to, const CUgraphEdgeData *data,
                                               size_t count)
{
    (void)data;
    for (size_t i = 0; i < count; i++) {
        counters.split_edges += graph->edges[from[i]->index][to[i]->index] != EDGE_PLAIN;
        graph->edges[from[i]->index][to[i]->index] = EDGE_NONE;
    }
    return CUDA_SUCCESS;
}

static CUresult work_from_params(struct work *work, const CUDA_KERNEL_NODE_PARAMS *params)
{
    CUlaunchConfig config = {params->gridDimX,       params->gridDimY,  params->gridDimZ,
                             params->blockDimX,      params->blockDimY, params->blockDimZ,
                             params->sharedMemBytes, .hStream = NULL};
    return work_from_launch(work, &config, params->func ? params->func : (CUfunction)params->kern,
                            params->kernelParams, params->extra);
}

CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                              size_t count, const CUDA_KERNEL_NODE_PARAMS *params)
{
    ENTER(NEED_CONTEXT);
    struct work work = {0};
    if (work_from_params(&work, params) || !(*node = node_add(graph, &work)))
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < count; i++)
        graph->edges[after[i]->index][(*node)->index] = EDGE_PLAIN;
    return CUDA_SUCCESS;
}

CUresult cuGraphClone(CUgraph *clone, CUgraph graph)
{
    if (!(*clone = malloc(sizeof **clone)))
        return CUDA_ERROR_OUT_OF_MEMORY;
    **clone = *graph;
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       CUkernelNodeAttrValue *value)
{
    const struct standin_launch *launch = &node->work.launch;
    *value = (CUkernelNodeAttrValue){0};
    for (unsigned i = 0; i < launch->attribute_count; i++)
        if (launch->attributes[i].id == id)
            *value = launch->attributes[i].value;
    return CUDA_SUCCESS;
}

CUresult cuGraphExecMemsetNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                        const CUDA_MEMSET_NODE_PARAMS *params, CUcontext context)
{
    (void)context;
    ENTER(NEED_CONTEXT);
    exec->graph.nodes[node->index].work.to = params->dst;
    exec->graph.nodes[node->index].work.value = params->value;
    return CUDA_SUCCESS;
}

static CUgraphNodeType node_type(CUgraphNode node)
{
    if (node->work.activity.kind == STANDIN_KERNEL)
        return CU_GRAPH_NODE_TYPE_KERNEL;
    return node->work.activity.kind == STANDIN_MEMSET ? CU_GRAPH_NODE_TYPE_MEMSET
                                                      : CU_GRAPH_NODE_TYPE_MEMCPY;
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type)
{
    *type = node_type(node);
    return CUDA_SUCCESS;
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph *graph)
{
    (void)node, (void)graph;
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *params)
{
    if (node_type(node) != CU_GRAPH_NODE_TYPE_KERNEL)
        return CUDA_ERROR_INVALID_VALUE;
    struct standin_launch *launch = &node->work.launch;
    CUfunction function = node->work.function;
    size_t offset, size;
    for (size_t i = 0; kernel_param(function->kernel, i, &offset, &size); i++)
        node->params[i] = launch->params + offset;
    *params = (CUDA_KERNEL_NODE_PARAMS){
        function,         launch->grid[0],  launch->grid[1],      launch->grid[2], launch->block[0],
        launch->block[1], launch->block[2], launch->shared_bytes, node->params,    .extra = NULL};
    if (!function->is_kernel_handle)
        return CUDA_SUCCESS;
    params->kern = (CUkernel)function;
    return cuKernelGetFunction(&params->func, params->kern);
}

CUresult cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D *params)
{
    const struct work *work = &node->work;
    *params = (CUDA_MEMCPY3D){
        .srcMemoryType =
            work->activity.kind == STANDIN_UPLOAD ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
        .dstMemoryType =
            work->activity.kind == STANDIN_DOWNLOAD ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
        .srcHost = pointer_to(work->from),
        .dstHost = pointer_to(work->to),
        .srcDevice = work->from,
        .dstDevice = work->to,
        .WidthInBytes = work->activity.bytes,
        .Height = 1,
        .Depth = 1,
    };
    return node_type(node) == CU_GRAPH_NODE_TYPE_MEMCPY ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS *params)
{
    if (node_type(node) != CU_GRAPH_NODE_TYPE_MEMSET)
        return CUDA_ERROR_INVALID_VALUE;
    *params = (CUDA_MEMSET_NODE_PARAMS){
        .dst = node->work.to,
        .value = node->work.value,
        .elementSize = node->work.element_bytes,
        .width = node->work.activity.bytes / node->work.element_bytes,
        .height = 1,
    };
    return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *exec, CUgraph graph, unsigned long long flags)
{
    static uint64_t instantiated;
    ENTER(NEED_CONTEXT);
    *exec = malloc(sizeof **exec);
    if (!*exec)
        return CUDA_ERROR_OUT_OF_MEMORY;
    (*exec)->number = ++instantiated;
    (*exec)->flags = flags;
    (*exec)->stream = NULL;
    (*exec)->graph = *graph;
    return CUDA_SUCCESS;
}

CUresult cuGraphExecGetFlags(CUgraphExec exec, cuuint64_t *flags)
{
    *flags = exec->flags;
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec exec)
{
    ENTER(NEED_INIT);
    counters.capture_violations += stream_any_capturing();
    explicit_bzero(&exec->graph.count, sizeof exec->graph.count); /* a stale one runs nothing */
    free(exec);
    return CUDA_SUCCESS;
}

CUresult cuGraphExecUpdate(CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *verdict)
{
    ENTER(NEED_CONTEXT);
    *verdict = (CUgraphExecUpdateResultInfo){.result = CU_GRAPH_EXEC_UPDATE_SUCCESS};
    if (graph->count != exec->graph.count) {
        verdict->result = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
        return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
    }
    for (size_t i = 0; i < graph->count; i++)
        exec->graph.nodes[i].work = graph->nodes[i].work;
    return CUDA_SUCCESS;
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS *params)
{
    ENTER(NEED_CONTEXT);
    return work_from_params(&exec->graph.nodes[node->index].work, params);
}

CUresult cuGraphNodeSetEnabled(CUgraphExec exec, CUgraphNode node, unsigned enabled)
{
    ENTER(NEED_CONTEXT);
    exec->graph.nodes[node->index].disabled = !enabled;
    return CUDA_SUCCESS;
}

static bool node_is_ready(const struct CUgraph_st *graph, const bool *has_run, size_t node)
{
    for (size_t from = 0; from < graph->count; from++)
        if (graph->edges[from][node] && !has_run[from])
            return false;
    return !has_run[node];
}

/* Of those whose inputs have run, the first; but kshim's own go ahead of the program's. */
static size_t node_next(const struct CUgraph_st *graph, const bool *has_run)
{
    size_t next = graph->count;
    for (size_t i = graph->count; i--;) {
        CUfunction function = graph->nodes[i].work.function;
        if (!node_is_ready(graph, has_run, i))
            continue;
        if (function && module_is_kshims(function->module))
            return i;
        next = i;
    }
    return next;
}

CUresult cuGraphLaunch(CUgraphExec exec, CUstream stream)
{
    uint32_t correlation = driver_announce(__func__);
    launch_linger();
    ENTER(NEED_CONTEXT);
    /* A graph never runs beside itself. */
    bool moves = exec->stream && exec->stream != stream_find(stream) && exec->stream->alive;
    CUresult result = moves ? stream_wait(exec->stream) : CUDA_SUCCESS;
    exec->stream = stream_find(stream);
    bool has_run[MAX_NODES] = {0};
    for (size_t i; !result && (i = node_next(&exec->graph, has_run)) < exec->graph.count;) {
        has_run[i] = true;
        struct work work = exec->graph.nodes[i].work;
        work.activity.correlation = correlation;
        work.activity.graph_node = exec->number << 32 | i;
        if (!exec->graph.nodes[i].disabled)
            result = stream_submit(stream, &work);
    }
    return result;
}
