#include "shim/program/wiring.h"

#include "shim/program/table.h"

#include <stdlib.h>
#include <sys/param.h>

struct vertex {
    CUgraphNode handle; /* `handle` and `number` are sorted apart from the rest, for look-ups */
    size_t number;
    size_t inputs; /* its first unvisited edge, plus one */
    size_t caller; /* the vertex that is waiting for it, plus one */
    size_t latest; /* the most kernels that are sure to have run when it ends */
    bool visited;
};

struct edge {
    size_t from;
    size_t next; /* into the same vertex, plus one */
};

static int vertex_compare(const void *one, const void *other)
{
    uintptr_t a = (uintptr_t)((const struct vertex *)one)->handle;
    uintptr_t b = (uintptr_t)((const struct vertex *)other)->handle;
    return (a > b) - (a < b);
}

static const struct vertex *vertex_find(const struct vertex *vertices, size_t count,
                                        CUgraphNode handle)
{
    return bsearch(&(struct vertex){.handle = handle}, vertices, count, sizeof *vertices,
                   vertex_compare);
}

/* Returns their hash, which does not depend on their order, or 0. */
static uint64_t edges_read(struct edge *edges, size_t edge_count, CUgraph source,
                           struct vertex *vertices, size_t count)
{
    CUgraphNode *ends = calloc(2 * edge_count + 1, sizeof(CUgraphNode));
    CUgraphEdgeData *data = calloc(edge_count + 1, sizeof *data);
    size_t given = edge_count;
    bool read = ends && data &&
                (!edge_count || !cu.GraphGetEdges(source, ends, ends + edge_count, data, &given));
    uint64_t hash = 0;
    for (size_t i = 0; read && i < edge_count; i++) {
        const struct vertex *from = vertex_find(vertices, count, ends[i]);
        const struct vertex *to = vertex_find(vertices, count, ends[edge_count + i]);
        if (!(read = from && to))
            break;
        edges[i] = (struct edge){from->number, vertices[to->number].inputs};
        vertices[to->number].inputs = i + 1;
        hash += key_join(from->number, to->number);
    }
    free(ends);
    free(data);
    return read ? hash | 1 : 0;
}

struct sort {
    struct vertex *vertices;
    const struct edge *edges;
    struct graph_node *nodes;
    size_t placed, kernels;
    bool branches;
};

static bool node_writes_plainly(const struct graph_node *node)
{
    return node->is_work && node->launch.kind != TRACE_KERNEL &&
           node->launch.kind != TRACE_DOWNLOAD;
}

/* A kernel could be waiting for any later work that does not itself wait for the kernel. */
static void vertex_place(struct sort *sort, size_t number)
{
    const struct graph_node *node = &sort->nodes[number];
    bool runs_code = node->unread || (node->is_work && node->launch.kind == TRACE_KERNEL);
    if (runs_code || node_writes_plainly(node))
        sort->branches |= sort->vertices[number].latest != sort->kernels;
    if (runs_code)
        sort->vertices[number].latest = ++sort->kernels;
    sort->nodes[sort->placed++].in_turn = number;
}

/* Depth first, placing each vertex after its inputs. */
static void vertex_reach(struct sort *sort, size_t start)
{
    for (size_t at = sort->vertices[start].visited ? 0 : start + 1; at;) {
        struct vertex *vertex = &sort->vertices[at - 1];
        const struct edge *edge = vertex->inputs ? &sort->edges[vertex->inputs - 1] : NULL;
        vertex->visited = true;
        if (!edge) {
            vertex_place(sort, at - 1);
            at = vertex->caller;
        } else if (sort->vertices[edge->from].visited) {
            vertex->latest = MAX(vertex->latest, sort->vertices[edge->from].latest);
            vertex->inputs = edge->next;
        } else {
            sort->vertices[edge->from].caller = at;
            at = edge->from + 1;
        }
    }
}

/* Copies and memsets go as early as they may. Returns whether the graph branches even so. */
static bool vertices_sort(struct sort sort, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (node_writes_plainly(&sort.nodes[i]))
            vertex_reach(&sort, i);
    for (size_t i = 0; i < count; i++)
        vertex_reach(&sort, i);
    return sort.branches;
}

struct wiring wiring_read(CUgraph source, const CUgraphNode *handles, struct graph_node *nodes,
                          size_t count)
{
    struct wiring wiring = {0};
    size_t edge_count = 0;
    if (cu.GraphGetEdges(source, NULL, NULL, NULL, &edge_count) != CUDA_SUCCESS)
        return wiring;
    struct vertex *vertices = calloc(count, sizeof *vertices);
    struct edge *edges = calloc(edge_count + 1, sizeof *edges);
    if (vertices && edges) {
        for (size_t i = 0; i < count; i++)
            vertices[i] = (struct vertex){handles[i], .number = i};
        qsort(vertices, count, sizeof *vertices, vertex_compare);
        wiring.hash = edges_read(edges, edge_count, source, vertices, count);
        wiring.branches =
            wiring.hash && vertices_sort((struct sort){vertices, edges, .nodes = nodes}, count);
    }
    free(vertices);
    free(edges);
    return wiring;
}
