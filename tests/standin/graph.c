/* Stream capture, and the straight-line graphs that it makes. */
#include "tests/standin/internal.h"

#include <stdlib.h>

#define MAX_NODES 32

struct CUgraphNode_st {
    struct work work;
    size_t index;
    bool disabled;
    void *params[STANDIN_MAX_PARAMS];
};

struct CUgraph_st {
    size_t count;
    bool unordered;
    struct CUgraphNode_st nodes[MAX_NODES];
};

struct CUgraphExec_st {
    uint64_t number;
    struct CUgraph_st graph;
};

CUresult graph_append(CUgraph graph, const struct work *work)
{
    if (graph->count == MAX_NODES)
        return CUDA_ERROR_OUT_OF_MEMORY;
    graph->nodes[graph->count] = (struct CUgraphNode_st){.work = *work, .index = graph->count};
    graph->count++;
    return CUDA_SUCCESS;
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
    *count = graph->count && !graph->unordered ? graph->count - 1 : 0;
    for (size_t i = 0; from && i < *count; i++) {
        from[i] = &graph->nodes[i];
        to[i] = &graph->nodes[i + 1];
        data[i] = (CUgraphEdgeData){0};
    }
    return CUDA_SUCCESS;
}

/* All of them go. The nodes still run in order, as they then may. */
EXPORTED CUresult cuGraphRemoveDependencies_v2(CUgraph graph, const CUgraphNode *from,
                                               const CUgraphNode *to, const CUgraphEdgeData *data,
                                               size_t count)
{
    (void)from, (void)to, (void)data;
    graph->unordered = true;
    return count + 1 == graph->count ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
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
    (void)flags;
    static uint64_t instantiated;
    ENTER(NEED_CONTEXT);
    *exec = malloc(sizeof **exec);
    if (!*exec)
        return CUDA_ERROR_OUT_OF_MEMORY;
    **exec = (struct CUgraphExec_st){++instantiated, *graph};
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec exec)
{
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
    CUlaunchConfig config = {params->gridDimX,       params->gridDimY,  params->gridDimZ,
                             params->blockDimX,      params->blockDimY, params->blockDimZ,
                             params->sharedMemBytes, .hStream = NULL};
    return work_from_launch(&exec->graph.nodes[node->index].work, &config,
                            params->func ? params->func : (CUfunction)params->kern,
                            params->kernelParams, params->extra);
}

CUresult cuGraphNodeSetEnabled(CUgraphExec exec, CUgraphNode node, unsigned enabled)
{
    ENTER(NEED_CONTEXT);
    exec->graph.nodes[node->index].disabled = !enabled;
    return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec exec, CUstream stream)
{
    uint32_t correlation = driver_announce(__func__);
    ENTER(NEED_CONTEXT);
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; !result && i < exec->graph.count; i++) {
        struct work work = exec->graph.nodes[i].work;
        work.activity.correlation = correlation;
        work.activity.graph_node = exec->number << 32 | i;
        if (!exec->graph.nodes[i].disabled)
            result = stream_submit(stream, &work);
    }
    return result;
}
