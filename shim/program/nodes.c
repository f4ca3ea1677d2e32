#include "shim/program/nodes.h"

#include "shim/program/allocations.h"
#include "shim/program/captures.h"
#include "shim/program/recorder.h"
#include "shim/program/wiring.h"

#include <stdlib.h>

static void node_replace(struct graph_node *node, struct launch launch)
{
    launch.origin = (struct origin){node->launch.origin.stack, node->launch.origin.range, NULL};
    launch_free(&node->launch);
    node->launch = launch;
    node->sighting = (struct sighting){0};
    node->named_at = 0;
}

static void kernel_take(struct graph_node *node, const CUDA_KERNEL_NODE_PARAMS_v2 *p,
                        CUlaunchAttribute *attributes, unsigned attribute_count)
{
    CUlaunchConfig shape = {p->gridDimX,  p->gridDimY,    p->gridDimZ,       p->blockDimX,
                            p->blockDimY, p->blockDimZ,   p->sharedMemBytes, NULL,
                            attributes,   attribute_count};
    struct launch launch;
    launch_init_kernel(&launch, p->func ? p->func : (CUfunction)p->kern, &shape, false,
                       p->kernelParams, p->extra);
    node_replace(node, launch);
}

void node_set_kernel(struct graph_node *node, const CUDA_KERNEL_NODE_PARAMS_v2 *params)
{
    kernel_take(node, params, node->launch.config.attrs, node->launch.config.numAttrs);
}

static uint64_t side_address(CUmemorytype type, const void *host, CUdeviceptr device, size_t offset)
{
    if (type == CU_MEMORYTYPE_ARRAY)
        return 0;
    return (type == CU_MEMORYTYPE_HOST ? (uintptr_t)host : device) + offset;
}

static bool side_is_host(CUmemorytype type, uint64_t address)
{
    const struct allocation *allocation = allocations_find(address);
    return type == CU_MEMORYTYPE_HOST || (allocation && allocation->kind == MEMORY_HOST);
}

void node_set_copy(struct graph_node *node, const CUDA_MEMCPY3D *p)
{
    uint64_t to = side_address(p->dstMemoryType, p->dstHost, p->dstDevice, p->dstXInBytes);
    uint64_t from = side_address(p->srcMemoryType, p->srcHost, p->srcDevice, p->srcXInBytes);
    bool plain =
        to && from && p->Height == 1 && p->Depth == 1 && !(p->srcY | p->srcZ | p->dstY | p->dstZ);
    node_replace(node,
                 (struct launch){.kind = launch_direction(side_is_host(p->srcMemoryType, from),
                                                          side_is_host(p->dstMemoryType, to)),
                                 .address = plain ? to : 0,
                                 .source = plain ? from : 0,
                                 .bytes = p->WidthInBytes * p->Height * p->Depth});
}

void node_set_memset(struct graph_node *node, const CUDA_MEMSET_NODE_PARAMS *p)
{
    node_replace(node, (struct launch){.kind = TRACE_MEMSET,
                                       .address = p->height == 1 ? p->dst : 0,
                                       .value = p->value,
                                       .element_bytes = p->elementSize,
                                       .bytes = p->width * p->height * p->elementSize});
}

static bool attribute_read(CUlaunchAttribute *attribute, CUgraphNode handle, CUlaunchAttributeID id)
{
    *attribute = (CUlaunchAttribute){.id = id};
    return cu.GraphKernelNodeGetAttribute(handle, id, &attribute->value) == CUDA_SUCCESS;
}

/* Only a replay needs the attributes. One that the card lacks cannot be read, and is not in use. */
static void kernel_read(struct graph *graph, struct graph_node *node, CUgraphNode handle)
{
    CUlaunchAttribute list[4], *next = list;
    if (attribute_read(next, handle, CU_LAUNCH_ATTRIBUTE_COOPERATIVE))
        next += next->value.cooperative != 0;
    if (attribute_read(next, handle, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION))
        next += next->value.clusterDim.x != 0;
    if (attribute_read(next, handle, CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW))
        next += next->value.accessPolicyWindow.num_bytes != 0;
    if (attribute_read(next, handle, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE) &&
        next->value.deviceUpdatableKernelNode.deviceUpdatable) {
        graph->refusal = "its graph can be changed from the device";
        graph->is_special = true;
    }
    CUDA_KERNEL_NODE_PARAMS_v2 params = {0};
    if (cu.GraphKernelNodeGetParams(handle, &params) == CUDA_SUCCESS)
        kernel_take(node, &params, list, (unsigned)(next - list));
}

/* Events only order the work, so a replay on an idle GPU can leave them out. */
static bool type_is_inert(CUgraphNodeType type)
{
    return type == CU_GRAPH_NODE_TYPE_EMPTY || type == CU_GRAPH_NODE_TYPE_EVENT_RECORD ||
           type == CU_GRAPH_NODE_TYPE_WAIT_EVENT;
}

static void node_read(struct graph *graph, struct graph_node *node, CUgraphNode handle)
{
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_HOST;
    CUDA_MEMCPY3D copy = {0};
    CUDA_MEMSET_NODE_PARAMS set = {0};
    cu.GraphNodeGetType(handle, &type);
    launch_free(&node->launch);
    node->is_work = type == CU_GRAPH_NODE_TYPE_KERNEL || type == CU_GRAPH_NODE_TYPE_MEMCPY ||
                    type == CU_GRAPH_NODE_TYPE_MEMSET;
    if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
        kernel_read(graph, node, handle);
    } else if (type == CU_GRAPH_NODE_TYPE_MEMCPY) {
        cu.GraphMemcpyNodeGetParams(handle, &copy);
        node_set_copy(node, &copy);
    } else if (type == CU_GRAPH_NODE_TYPE_MEMSET) {
        cu.GraphMemsetNodeGetParams(handle, &set);
        node_set_memset(node, &set);
    } else if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
        cu.GraphChildGraphNodeGetGraph(handle, &node->unread);
    } else if (!type_is_inert(type)) {
        graph->refusal = "its graph has a host, allocation, conditional or semaphore node";
    }
    graph->is_special |= !node->is_work && type != CU_GRAPH_NODE_TYPE_EMPTY;
    graph->has_events |= type_is_inert(type) && type != CU_GRAPH_NODE_TYPE_EMPTY;
    if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        recorder_note("a graph has a conditional node: the kernels in it are timed, not named");
}

static struct level *level_of(struct graph *graph, size_t parent)
{
    return parent == GRAPH_ROOT ? &graph->root : &graph->nodes[parent].children;
}

static bool level_append(struct graph *graph, size_t parent, const CUgraphNode *handles,
                         size_t count)
{
    struct graph_node *nodes = reallocarray(graph->nodes, graph->count + count, sizeof *nodes);
    if (!nodes)
        return false;
    graph->nodes = nodes;
    *level_of(graph, parent) = (struct level){graph->count, count, 0};
    for (size_t i = 0; i < count; i++)
        nodes[graph->count++] = (struct graph_node){.handle = handles[i]};
    return true;
}

/* An update pairs nodes by their edges, and kshim by their numbers: the two must agree. */
static bool level_fill(struct graph *graph, struct level *level, CUgraph source,
                       const CUgraphNode *handles)
{
    struct graph_node *nodes = graph->nodes + level->first;
    uint64_t trail = 0;
    for (size_t i = 0; i < level->count; i++) {
        struct launch *launch = &nodes[i].launch, before = *launch;
        node_read(graph, &nodes[i], handles[i]);
        if (nodes[i].is_work)
            captures_recall(handles[i], launch, &trail);
        if (!launch->origin.stack && launch->kernel == before.kernel)
            launch->origin.stack = before.origin.stack;
    }
    struct wiring wiring = wiring_read(source, handles, nodes, level->count);
    if (wiring.branches)
        graph->refusal = "its graph runs kernels side by side, which may wait for each other";
    if (level->wiring && level->wiring != wiring.hash)
        graph->refusal = "its graph was updated from one that was built in another order";
    level->wiring = wiring.hash;
    return wiring.hash;
}

static bool level_read(struct graph *graph, size_t parent, CUgraph source)
{
    size_t count = 0, known = level_of(graph, parent)->count;
    if (cu.GraphGetNodes(source, NULL, &count) != CUDA_SUCCESS)
        return false;
    if (!count)
        return true;
    CUgraphNode *handles = calloc(count, sizeof(CUgraphNode));
    bool whole = handles && cu.GraphGetNodes(source, handles, &count) == CUDA_SUCCESS &&
                 (known ? known == count : level_append(graph, parent, handles, count)) &&
                 level_fill(graph, level_of(graph, parent), source, handles);
    free(handles);
    return whole;
}

/* A child graph's nodes follow its own node. The end of `order` holds those still to come. */
static bool graph_sort(struct graph *graph)
{
    size_t *order = reallocarray(graph->order, graph->count + 1, sizeof *order);
    if (!order)
        return false;
    graph->order = order;
    size_t waiting = graph->count;
    const struct level *level = &graph->root;
    for (size_t rank = 0; rank < graph->count; rank++) {
        for (size_t i = level->count; i--;)
            order[--waiting] = level->first + graph->nodes[level->first + i].in_turn;
        order[rank] = order[waiting++];
        graph->nodes[order[rank]].rank = rank;
        level = &graph->nodes[order[rank]].children;
    }
    return true;
}

bool graph_read(struct graph *graph, size_t parent, CUgraph source)
{
    bool whole = level_read(graph, parent, source);
    for (size_t i = 0; whole && i < graph->count; i++) {
        CUgraph child = graph->nodes[i].unread;
        graph->nodes[i].unread = NULL;
        whole = !child || level_read(graph, i, child);
    }
    return whole && graph_sort(graph);
}

bool graph_node_is_alike(const struct graph *graph, size_t rank, CUgraph source)
{
    const struct launch *launch = &graph_node_at(graph, rank)->launch;
    size_t count = graph->order[rank] + 1;
    CUgraphNode *handles = calloc(count, sizeof(CUgraphNode));
    CUDA_KERNEL_NODE_PARAMS_v2 p = {0};
    bool is_read = handles && !cu.GraphGetNodes(source, handles, &count) &&
                   count == graph->order[rank] + 1 &&
                   !cu.GraphKernelNodeGetParams(handles[count - 1], &p);
    free(handles);
    return is_read && (p.func ? p.func : (CUfunction)p.kern) == launch->function &&
           (uint64_t)p.gridDimX * p.gridDimY * p.gridDimZ == launch_blocks(launch);
}
