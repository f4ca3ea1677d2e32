#include "shim/hook/work_graph.h"

#include "shim/examine/ab/shapes.h"
#include "shim/hook/counting.h"
#include "shim/hook/graph_changes.h"
#include "shim/hook/placing.h"
#include "shim/hook/work.h"
#include "shim/hook/work_product.h"
#include "shim/program/config.h"
#include "shim/program/ranges.h"
#include "shim/program/stacks.h"
#include "shim/program/steps.h"
#include "shim/program/table.h"
#include "shim/replay/window.h"
#include "shim/timing/activity.h"
#include "shim/whatif/unrolled.h"

/* A graph lies within one step, so a step begins at it if any of its nodes would begin one. It
 * opens as its first kernel with a weight does, or else as its first kernel. */
static void graph_place(struct call *call, struct graph *graph)
{
    static const struct sighting none;
    struct arrival arrival = {
        .glance.handle = call->exec, .sighting = &none, .nodes = graph->count};
    struct cue *cue = &arrival.cue;
    struct sighting first;
    cue->signature = cue->site = key_join(graph->id, 0);
    placing_find_checkpoints();
    graph_name(graph, call->device);
    bool weight_returns = false;
    for (size_t rank = 0; rank < graph->count && !weight_returns; rank++) {
        const struct graph_node *node = graph_node_at(graph, rank);
        if (!graph_node_runs(node) || !node->launch.kernel)
            continue;
        if (!cue->name || (!cue->has_weights && node->sighting.tensors[0])) {
            cue->name = node->launch.kernel->name;
            cue->blocks = launch_blocks(&node->launch);
            first = node->sighting;
            graph->opening_rank = rank + 1;
            arrival.sighting = &first;
        }
        weight_returns = node->sighting.tensors[0] && steps_weight_returns(&node->sighting);
        cue->has_weights |= node->sighting.tensors[0] != NULL;
    }
    cue->shape = key_join(cue->site, cue->blocks);
    placing_advance(&arrival, weight_returns);
}

/* Each run of a captured product is a call of its own. */
static void nodes_number(const struct graph *graph, uint64_t first_id)
{
    const struct captured_product *product = NULL;
    uint64_t library_id = 0;
    uint32_t kernels = 0, shape = 0;
    for (size_t rank = 0; rank < graph->count; rank++) {
        struct graph_node *node = graph_node_at(graph, rank);
        struct launch *launch = &node->launch;
        launch->id = first_id + rank;
        if (!graph_node_runs(node))
            continue;
        launch->naming = steps_see_weights(&node->sighting);
        if (launch->origin.product &&
            (launch->origin.product != product || kernels == launch->origin.product->kernels)) {
            product = launch->origin.product;
            kernels = 0;
            library_id = work_product_take_id();
            shape = shapes_see(
                &(struct subject){.product = &product->product, .layer = launch->naming.layer});
        }
        launch->call = launch->origin.product ? library_id : 0;
        launch->shape = launch->origin.product ? shape : work_kernel_shape(launch);
        kernels += launch->origin.product && launch->kind == TRACE_KERNEL;
    }
}

/* Planning may pause the program too. */
static struct graph *graph_alter(struct call *call, const struct graph *graph)
{
    call->unrolled = unrolled_plan(graph, call->device, call->stream);
    struct graph *found = graphs_find(call->exec);
    if (call->unrolled && (!found || found->id != call->unrolled->graph))
        work_unrolled_end(call);
    return found;
}

static void graph_stamp(struct call *call, const struct graph *graph)
{
    call->stamping = stamped_graph_plan(&call->understudy, graph, call->device, call->stream_id,
                                        call->launch.id);
    if (!call->understudy.exec)
        call->stamping =
            stamps_plan(call->device, call->stream_id, call->launch.id, (uint32_t)graph->count - 1);
}

/* What nothing needs beforehand is left until the GPU has the graph to work on. */
static void graph_ready(struct call *call, struct graph *graph)
{
    call->launch.id = work_take_ids(graph->count);
    call->is_numbered = config_has_rules();
    if (call->is_numbered)
        nodes_number(graph, call->launch.id);
    if (what_ifs_exist() && !(graph = graph_alter(call, graph)))
        return;
    if (graph->count && !call->unrolled && placing_stamps())
        graph_stamp(call, graph);
    call->examined.is_windowed =
        examine_graph(call->device, graph, call->stream,
                      call->unrolled ? call->unrolled->alterations : NULL, &call->nodes);
    if ((graph = graphs_find(call->exec)))
        activity_ticket_graph(graph, call->launch.id);
}

void work_graph_begin(struct call *call)
{
    if (call->captured)
        return;
    examine_barrier();
    call->is_ignored = !placing_begin(true);
    graph_changes_catch_up(call->exec);
    struct graph *graph = graphs_find(call->exec);
    if (graph)
        stamped_graph_order(graph, call->stream, call->stream_id);
    else
        stamps_break();
    if (call->is_ignored) {
        activity_ticket(TICKET_OWN, 0);
        return;
    }
    if (graph)
        graph_place(call, graph);
    call->launch.origin.range = ranges_current();
    call->step = steps_current()->index;
    call->is_recorded = placing_records();
    /* Other threads' calls may change the graph during a pause, so it is found anew after one. */
    graph_changes_catch_up(call->exec);
    graph = graphs_find(call->exec);
    if (graph)
        graph_ready(call, graph);
}

/* If it is rejected, nothing has been queued, and the program's own graph is launched. */
static void understudy_run(struct call *call)
{
    call->is_substituted = !cu.GraphLaunch(call->understudy.exec, call->stream);
    stamps_close(&call->stamping, call->stream, call->is_substituted);
    call->stamping = (struct stamping){0};
    if (call->is_substituted)
        cu.EventRecord(call->understudy.done, call->stream);
}

/* Nodes that have been queued cannot be taken back, so a failure among them is the call's, and it
 * is not tried again. */
void work_graph_substitute(struct call *call)
{
    if (call->understudy.exec) {
        understudy_run(call);
        return;
    }
    call->is_substituted = unrolled_run(call->unrolled);
    call->substitute_result = call->unrolled->result;
    call->retried |= call->is_substituted;
    if (!call->is_substituted)
        activity_ticket_graph_again();
}

void work_unrolled_end(struct call *call)
{
    unrolled_end(call->unrolled, graphs_find(call->exec));
    streams_submitted(call->stream, call->context);
    call->unrolled = NULL;
}

static void nodes_record(struct call *call, const struct graph *graph)
{
    if (placing_unwinds())
        call->launch.origin.stack = stacks_capture();
    if (!call->is_numbered)
        nodes_number(graph, call->launch.id);
    for (size_t rank = 0; rank < graph->count; rank++) {
        struct graph_node *node = graph_node_at(graph, rank);
        node->launch.id = call->launch.id + rank;
        if (graph_node_runs(node))
            work_record(call, &node->launch, graph->id,
                        call->is_substituted && call->unrolled && rank < call->unrolled->count &&
                            call->unrolled->nodes[rank].is_altered);
    }
}

/* What counting needs to know of it. */
static void landmark_fill(struct landmark *landmark, const struct graph *graph)
{
    uint32_t counts[TRACE_MEMSET + 1] = {0}, tokens = 0;
    for (size_t rank = 0; rank < graph->count; rank++) {
        const struct graph_node *node = graph_node_at(graph, rank);
        counts[node->launch.kind] += graph_node_runs(node);
        if (!tokens && graph_node_runs(node))
            tokens = (uint32_t)node->sighting.tokens;
    }
    landmark->kernels = counts[TRACE_KERNEL];
    landmark->copies = counts[TRACE_UPLOAD] + counts[TRACE_DOWNLOAD] + counts[TRACE_COPY];
    landmark->memsets = counts[TRACE_MEMSET];
    landmark->tokens = tokens;
    landmark->is_known = true;
}

void work_graph_accepted(struct call *call)
{
    struct graph *graph = call->captured ? NULL : graphs_find(call->exec);
    struct landmark *landmark = graph && !config_is_full() ? landmarks_get(call->exec) : NULL;
    if (graph && !call->is_ignored)
        nodes_record(call, graph);
    if (graph) {
        work_see_code(&graph->has_run);
        graph->stream = call->stream_id;
    }
    if (landmark)
        landmark->stream = counting_stream(call->stream);
    if (landmark && !call->is_ignored)
        landmark_fill(landmark, graph);
    for (size_t i = 0; call->examined.is_windowed && i < call->nodes.count; i++)
        window_add(&call->nodes.items[i]);
}
