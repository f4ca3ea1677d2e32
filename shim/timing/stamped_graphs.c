#include "shim/timing/stamped_graphs.h"

#include "shim/program/graphs.h"
#include "shim/program/recorder.h"
#include "shim/program/streams.h"
#include "shim/program/table.h"
#include "shim/timing/interleave.h"

#include <stdlib.h>

#define MAX_COPIED_NODES 32768
#define WAITING_COPIES 2
#define SAFE_FLAGS                                                                                 \
    (CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH |                                             \
     CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY)

struct stamped_graph {
    uint64_t key; /* the program's executable graph */
    const struct device *device;
    cuuint64_t flags;
    bool is_barred;
    CUgraph copy; /* null if there is none that is up to date */
    size_t nodes;

    /* Made from the copy when it is first needed. */
    CUgraphExec exec;
    struct interleaving interleaving;
    CUevent done;
    uint32_t stream; /* that it last ran in, until the graph runs in another */
};

/* What is done with. Destroying it during any thread's capture could break that. */
struct leftover {
    struct leftover *next;
    const struct device *device; /* null once its context has gone, and taken it along */
    CUgraphExec exec;
    CUgraph copy;
    CUevent event;
};

static PROCESS_STATE struct {
    struct table by_exec;
    struct leftover *leftovers;
    size_t copied_nodes, marks_used;
    unsigned built;
    unsigned under_way; /* understudies that are being launched, without the gate */
} stamped;

static struct stamped_graph *stamped_find(uint64_t key)
{
    return table_find(&stamped.by_exec, key);
}

/* The driver lets a launch that is under way finish first. */
static void leftover_destroy(struct leftover **link)
{
    struct leftover *leftover = *link;
    if (leftover->device && leftover->exec)
        cu.GraphExecDestroy(leftover->exec);
    if (leftover->device && leftover->copy)
        cu.GraphDestroy(leftover->copy);
    if (leftover->device && leftover->event)
        cu.EventDestroy(leftover->event);
    *link = leftover->next;
    free(leftover);
}

/* Either the copies alone, or all but the latest few of them. */
static void leftovers_destroy(bool copies_only)
{
    unsigned spared = 0;
    if (!copies_only && stamped.under_way)
        return;
    for (struct leftover **link = &stamped.leftovers; *link && !streams_any_capturing();) {
        bool is_copy = (*link)->copy;
        if (copies_only ? is_copy : !is_copy || spared++ >= WAITING_COPIES)
            leftover_destroy(link);
        else
            link = &(*link)->next;
    }
}

void stamped_graphs_tidy(void)
{
    leftovers_destroy(true);
}

static void leftover_add(struct leftover leftover)
{
    struct leftover *kept =
        leftover.exec || leftover.copy || leftover.event ? malloc(sizeof *kept) : NULL;
    if (kept) {
        leftover.next = stamped.leftovers;
        *kept = leftover;
        stamped.leftovers = kept;
    }
    leftovers_destroy(false);
}

static void built_drop(void *entry, void *unused)
{
    (void)unused;
    struct stamped_graph *graph = entry;
    leftover_add((struct leftover){.device = graph->device, .exec = graph->exec});
    stamped.built -= graph->exec != NULL;
    free(graph->interleaving.stamps);
    graph->exec = NULL;
    graph->interleaving = (struct interleaving){0};
}

static void copy_drop(struct stamped_graph *graph)
{
    built_drop(graph, NULL);
    leftover_add((struct leftover){.device = graph->device, .copy = graph->copy});
    stamped.copied_nodes -= graph->nodes;
    graph->copy = NULL;
    graph->nodes = 0;
}

void stamped_graphs_renew(CUgraphExec exec, CUgraph source)
{
    struct stamped_graph *graph = stamped_find((uintptr_t)exec);
    const struct graph *mirror = graphs_find(exec);
    if (!graph)
        return;
    copy_drop(graph);
    if (!source || !mirror || !mirror->count || mirror->is_special || graph->is_barred ||
        streams_any_capturing() || interleave_most_stamps(mirror) > STAMPS_IN_A_GRAPH ||
        stamped.copied_nodes + mirror->count > MAX_COPIED_NODES)
        return;
    if (cu.GraphClone(&graph->copy, source))
        graph->copy = NULL;
    graph->nodes = graph->copy ? mirror->count : 0;
    stamped.copied_nodes += graph->nodes;
}

CUgraph stamped_graphs_source(CUgraphExec exec)
{
    const struct stamped_graph *graph = stamped_find((uintptr_t)exec);
    return graph ? graph->copy : NULL;
}

void stamped_graphs_bar(CUgraphExec exec)
{
    struct stamped_graph *graph = stamped_find((uintptr_t)exec);
    if (graph) {
        copy_drop(graph);
        graph->is_barred = true;
    }
}

void stamped_graphs_destroyed(CUgraphExec exec)
{
    struct stamped_graph *graph = stamped_find((uintptr_t)exec);
    if (!graph)
        return;
    copy_drop(graph);
    leftover_add((struct leftover){.device = graph->device, .event = graph->done});
    table_remove(&stamped.by_exec, graph->key);
}

void stamped_graphs_instantiated(CUgraphExec exec, CUgraph source, const struct device *device)
{
    stamped_graphs_destroyed(exec);
    struct stamped_graph *graph =
        device ? table_get(&stamped.by_exec, (uintptr_t)exec, sizeof *graph) : NULL;
    if (!graph)
        return;
    graph->device = device;
    graph->is_barred =
        cu.GraphExecGetFlags(exec, &graph->flags) || graph->flags & ~(cuuint64_t)SAFE_FLAGS;
    stamped_graphs_renew(exec, source);
}

/* What belonged to the context has gone with it. */
static void device_forget(void *entry, void *device)
{
    struct stamped_graph *graph = entry;
    if (graph->device != device)
        return;
    graph->device = NULL;
    graph->is_barred = true;
    graph->stream = 0;
    copy_drop(graph);
}

void stamped_graphs_forget_device(const struct device *device)
{
    for (struct leftover *leftover = stamped.leftovers; leftover; leftover = leftover->next)
        if (leftover->device == device)
            leftover->device = NULL;
    table_each(&stamped.by_exec, device_forget, (void *)device);
}

bool stamped_graphs_release(void)
{
    bool had_any = stamped.built;
    table_each(&stamped.by_exec, built_drop, NULL);
    return had_any;
}

/* One that has been dropped may still be running, and writing to its marks. */
static bool marks_find(size_t count)
{
    if (stamped.marks_used + count <= STAMPS_IN_ALL_GRAPHS)
        return true;
    if (!stamps_marks_are_idle())
        return false;
    stamped_graphs_release();
    stamped.marks_used = 0;
    return true;
}

static bool graph_build(struct stamped_graph *graph, const struct graph *mirror)
{
    size_t most = interleave_most_stamps(mirror);
    if (!marks_find(most))
        return false;
    struct interleaving *interleaving = &graph->interleaving;
    *interleaving = (struct interleaving){.kernel = stamps_kernel(graph->device),
                                          .marks = stamps_marks(graph->device) +
                                                   stamped.marks_used * sizeof(uint64_t),
                                          .stamps = calloc(most, sizeof *interleaving->stamps)};
    CUgraph woven = NULL;
    bool built = interleaving->stamps &&
                 (graph->done || !cu.EventCreate(&graph->done, CU_EVENT_DISABLE_TIMING)) &&
                 !cu.GraphClone(&woven, graph->copy) && interleave(interleaving, woven, mirror) &&
                 !cu.GraphInstantiateWithFlags(&graph->exec, woven, graph->flags);
    if (woven)
        cu.GraphDestroy(woven);
    if (!built) {
        recorder_note("a graph could not be stamped: it is timed as a whole");
        graph->exec = NULL;
        copy_drop(graph);
        return false;
    }
    stamped.built++;
    stamped.marks_used += interleaving->count;
    return true;
}

struct stamping stamped_graph_plan(struct understudy *understudy, const struct graph *mirror,
                                   const struct device *device, uint32_t stream,
                                   uint64_t first_launch)
{
    struct stamped_graph *graph = stamped_find(mirror->key);
    bool keeps_order = !mirror->has_run || mirror->stream == stream;
    if (!graph || !graph->copy || graph->device != device || !device->stamps || !keeps_order ||
        !(graph->exec || graph_build(graph, mirror)))
        return (struct stamping){0};
    const struct interleaving *interleaving = &graph->interleaving;
    struct stamping stamping = stamps_plan_graph(device, interleaving->marks, interleaving->stamps,
                                                 interleaving->count, first_launch);
    if (stamping.ring) {
        *understudy = (struct understudy){graph->exec, graph->done};
        graph->stream = stream;
        stamped.under_way++;
    }
    return stamping;
}

void stamped_graph_return(struct understudy *understudy)
{
    if (!understudy->exec)
        return;
    *understudy = (struct understudy){0};
    stamped.under_way--;
    leftovers_destroy(false);
}

void stamped_graph_order(const struct graph *mirror, CUstream handle, uint32_t stream)
{
    struct stamped_graph *graph = stamped_find(mirror->key);
    if (!graph || !graph->stream || graph->stream == stream)
        return;
    cu.StreamWaitEvent(handle, graph->done, 0);
    graph->stream = 0;
}
