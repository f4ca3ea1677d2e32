#include "shim/timing/interleave.h"

#include "shim/program/table.h"

#include <stdlib.h>

struct vertex {
    uint64_t key; /* its handle */
    size_t rank, inputs;
    const struct vertex *input; /* the last to run */
    bool is_loose;              /* some node may start before it has ended */
    bool has_loose_input;
    CUgraphNode entry, stamp; /* itself or the stamp before it, and the stamp after it */
    uint32_t number;          /* of the latter */
};

struct edges {
    CUgraphNode *from, *to;
    CUgraphEdgeData *data;
    size_t count;
};

struct weaving {
    struct interleaving *out;
    CUgraph copy;
    struct table vertices;
    struct edges edges;
    CUgraphNode last_aside;
    bool has_failed;
};

static struct vertex *vertex_of(const struct weaving *weaving, CUgraphNode node)
{
    return table_find(&weaving->vertices, (uintptr_t)node);
}

static bool vertices_read(struct weaving *weaving, CUgraphNode *handles, const struct graph *graph)
{
    size_t count = graph->count + 1;
    if (cu.GraphGetNodes(weaving->copy, handles, &count) || count != graph->count)
        return false;
    for (size_t i = 0; i < count; i++) {
        struct vertex *vertex =
            table_get(&weaving->vertices, (uintptr_t)handles[i], sizeof *vertex);
        if (!vertex)
            return false;
        vertex->rank = graph->nodes[i].rank;
        vertex->entry = handles[i];
    }
    return true;
}

static bool edges_read(struct edges *edges, CUgraph graph)
{
    if (cu.GraphGetEdges(graph, NULL, NULL, NULL, &edges->count))
        return false;
    edges->from = calloc(edges->count + 1, sizeof(CUgraphNode));
    edges->to = calloc(edges->count + 1, sizeof(CUgraphNode));
    edges->data = calloc(edges->count + 1, sizeof *edges->data);
    return edges->from && edges->to && edges->data &&
           (!edges->count ||
            !cu.GraphGetEdges(graph, edges->from, edges->to, edges->data, &edges->count));
}

/* False if the copy's nodes are not in the order of the graph's. */
static bool vertices_link(const struct weaving *weaving)
{
    const struct edges *edges = &weaving->edges;
    for (size_t i = 0; i < edges->count; i++) {
        struct vertex *from = vertex_of(weaving, edges->from[i]);
        struct vertex *to = vertex_of(weaving, edges->to[i]);
        if (!from || !to || from->rank >= to->rank)
            return false;
        from->is_loose |= edges->data[i].type || edges->data[i].from_port || edges->data[i].to_port;
        if (!to->inputs++ || from->rank > to->input->rank)
            to->input = from;
    }
    for (size_t i = 0; i < edges->count; i++)
        vertex_of(weaving, edges->to[i])->has_loose_input |=
            vertex_of(weaving, edges->from[i])->is_loose;
    return true;
}

static CUgraphNode stamp_add(struct weaving *weaving, struct stamp stamp, const CUgraphNode *after,
                             size_t count)
{
    struct interleaving *out = weaving->out;
    CUdeviceptr mark = out->marks + out->count * sizeof(uint64_t);
    CUDA_KERNEL_NODE_PARAMS_v2 params = {out->kernel, 1, 1, 1,
                                         1,           1, 1, .kernelParams = (void *[]){&mark}};
    CUgraphNode node = NULL;
    weaving->has_failed |= cu.GraphAddKernelNode(&node, weaving->copy, after, count, &params) != 0;
    stamp.is_node = true;
    out->stamps[out->count++] = stamp;
    return node;
}

/* A node with one input is timed from that one's stamp, and any other from a stamp of its own. */
static uint32_t vertex_open(struct weaving *weaving, struct vertex *vertex)
{
    if (vertex->inputs == 1 || vertex->has_loose_input)
        return vertex->input->number;
    CUgraphNode node = vertex->entry;
    vertex->entry = stamp_add(weaving, (struct stamp){0}, NULL, 0);
    CUgraphNode last = vertex->entry;
    if (!vertex->rank)
        last = stamp_add(weaving, (struct stamp){.back = 1}, &vertex->entry, 1);
    weaving->has_failed |= cu.GraphAddDependencies(weaving->copy, &last, &node, NULL, 1) != 0;
    return weaving->out->count - 1;
}

/* A programmatic edge is never split: its stamp runs beside the graph's own work, in one chain with
 * the others of its kind so that they take up only one stream. */
static void vertex_stamp(struct weaving *weaving, struct vertex *vertex, bool is_work)
{
    CUgraphNode after[] = {vertex->entry, weaving->last_aside};
    uint32_t from = vertex_open(weaving, vertex);
    struct stamp stamp = {.launch = vertex->rank + 1,
                          .back = (uint16_t)(weaving->out->count - from),
                          .is_aside = vertex->is_loose};
    if (!is_work)
        stamp = (struct stamp){.is_aside = vertex->is_loose};
    vertex->stamp = stamp_add(weaving, stamp, after, vertex->is_loose && after[1] ? 2 : 1);
    if (vertex->is_loose)
        weaving->last_aside = vertex->stamp;
    else if (vertex->rank % STAMP_DOUBLING == STAMP_DOUBLING - 1)
        vertex->stamp = stamp_add(weaving, (struct stamp){.back = 1}, &vertex->stamp, 1);
    vertex->number = weaving->out->count - 1;
}

/* Each plain edge comes to leave from the stamp after its node. */
static bool edges_move(struct weaving *weaving)
{
    struct edges *edges = &weaving->edges;
    size_t moved = 0;
    for (size_t i = 0; i < edges->count; i++) {
        edges->from[moved] = edges->from[i];
        edges->to[moved] = edges->to[i];
        edges->data[moved] = edges->data[i];
        moved += !vertex_of(weaving, edges->from[i])->is_loose;
    }
    if (!moved)
        return true;
    if (cu.GraphRemoveDependencies(weaving->copy, edges->from, edges->to, edges->data, moved))
        return false;
    for (size_t i = 0; i < moved; i++) {
        edges->from[i] = vertex_of(weaving, edges->from[i])->stamp;
        edges->to[i] = vertex_of(weaving, edges->to[i])->entry;
    }
    return !cu.GraphAddDependencies(weaving->copy, edges->from, edges->to, NULL, moved);
}

bool interleave(struct interleaving *out, CUgraph copy, const struct graph *graph)
{
    struct weaving weaving = {.out = out, .copy = copy};
    CUgraphNode *handles = calloc(graph->count + 1, sizeof(CUgraphNode));
    bool whole = handles && vertices_read(&weaving, handles, graph) &&
                 edges_read(&weaving.edges, copy) && vertices_link(&weaving);
    for (size_t rank = 0; whole && rank < graph->count; rank++) {
        vertex_stamp(&weaving, vertex_of(&weaving, handles[graph->order[rank]]),
                     graph_node_at(graph, rank)->is_work);
        whole = !weaving.has_failed;
    }
    whole = whole && edges_move(&weaving);
    table_clear(&weaving.vertices);
    free(weaving.edges.from);
    free(weaving.edges.to);
    free(weaving.edges.data);
    free(handles);
    return whole;
}
