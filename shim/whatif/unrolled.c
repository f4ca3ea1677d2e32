#include "shim/whatif/unrolled.h"

#include "shim/program/allocations.h"
#include "shim/program/recorder.h"
#include "shim/program/streams.h"
#include "shim/replay/pause.h"
#include "shim/timing/activity.h"
#include "shim/whatif/supplies.h"
#include "shim/whatif/tally.h"

#include <stdlib.h>

/* A copy of pageable memory would be made at once, and not when its turn comes. */
static const char *node_refusal(const struct launch *launch)
{
    if (launch->kind == TRACE_KERNEL)
        return launch->kernel && launch->kernel->layout_known
                   ? NULL
                   : "its graph has a kernel that the driver would not describe";
    if (!launch->address)
        return "its graph has a copy or memset in two or three dimensions";
    uint64_t host = launch_host_end(launch);
    return !host || allocations_find(host) ? NULL : "its graph copies memory that is not pinned";
}

static const char *graph_refusal(const struct graph *graph)
{
    const char *reason = graph->refusal;
    if (!reason && graph->has_events)
        reason = "its graph records or waits for an event";
    for (size_t i = 0; !reason && i < graph->count; i++)
        if (graph_node_runs(&graph->nodes[i]))
            reason = node_refusal(&graph->nodes[i].launch);
    return reason;
}

static void unrolled_free(struct unrolled *unrolled)
{
    for (size_t rank = 0; rank < unrolled->count; rank++) {
        launch_free(&unrolled->nodes[rank].launch);
        alteration_free(&unrolled->alterations[rank]);
    }
    free(unrolled->nodes);
    free(unrolled->alterations);
    free(unrolled);
    supplies_return();
}

static struct unrolled *unrolled_copy(const struct graph *graph, CUstream stream)
{
    struct unrolled *unrolled = malloc(sizeof *unrolled);
    if (!unrolled)
        return NULL;
    *unrolled =
        (struct unrolled){.graph = graph->id,
                          .stream = stream,
                          .alterations = calloc(graph->count + 1, sizeof(struct alteration)),
                          .nodes = calloc(graph->count + 1, sizeof(struct unrolled_node))};
    bool whole = unrolled->alterations && unrolled->nodes;
    for (; whole && unrolled->count < graph->count; unrolled->count++) {
        const struct graph_node *node = graph_node_at(graph, unrolled->count);
        struct unrolled_node *copy = &unrolled->nodes[unrolled->count];
        copy->sighting = node->sighting;
        copy->runs = graph_node_runs(node);
        whole = !copy->runs || launch_copy(&copy->launch, &node->launch);
    }
    if (whole)
        return unrolled;
    unrolled_free(unrolled);
    return NULL;
}

static bool node_is_kernel(const struct unrolled_node *node)
{
    return node->runs && node->launch.kind == TRACE_KERNEL;
}

/* Describes the kernel at `first`, or the library call that it opens. Returns its last kernel. */
static size_t target_describe(struct target *target, const struct unrolled *unrolled, size_t first)
{
    const struct launch *launch = &unrolled->nodes[first].launch;
    target->sighting = &unrolled->nodes[first].sighting;
    target->subject = (struct subject){.call = launch->call, .layer = launch->naming.layer};
    if (!launch->call) {
        target->subject.launch = launch;
        target->subject.first_launch = launch->id;
        return first;
    }
    size_t last = first;
    uint32_t kernels = 0;
    for (size_t rank = first; rank < unrolled->count; rank++) {
        if (!node_is_kernel(&unrolled->nodes[rank]))
            continue;
        if (unrolled->nodes[rank].launch.call != launch->call)
            break;
        last = rank;
        kernels++;
    }
    target->subject.product = &launch->origin.product->product;
    if (!target->refusal && kernels != launch->origin.product->kernels)
        target->refusal = "its nodes were changed after they were captured";
    return last;
}

static void change_spread(struct unrolled *unrolled, struct change *change, size_t first,
                          size_t last)
{
    unrolled->alterations[first].before = change->alteration.before;
    unrolled->alterations[first].replaces = change->alteration.replaces;
    unrolled->alterations[last].after = change->alteration.after;
    unrolled->nodes[last].planned = change->planned;
    for (size_t rank = first; rank <= last; rank++)
        unrolled->nodes[rank].is_altered = node_is_kernel(&unrolled->nodes[rank]);
    free(change);
}

/* A graph waits for its own last launch, even on another stream, and its nodes alone would not. */
struct unrolled *unrolled_plan(const struct graph *graph, struct device *device, CUstream stream)
{
    const char *refusal = graph_refusal(graph);
    bool moves = device && graph->stream && graph->stream != streams_id(stream, device->context);
    struct unrolled *unrolled = unrolled_copy(graph, stream);
    if (!unrolled) {
        recorder_note("memory ran short, so a graph ran without its what-ifs");
        return NULL;
    }
    bool is_altered = false;
    for (size_t rank = 0; rank < unrolled->count; rank++) {
        if (!node_is_kernel(&unrolled->nodes[rank]))
            continue;
        struct target target = {.device = device, .stream = stream, .refusal = refusal};
        size_t last = target_describe(&target, unrolled, rank);
        struct change *change = change_plan(&target);
        is_altered |= change != NULL;
        if (change)
            change_spread(unrolled, change, rank, last);
        rank = last;
    }
    const char *reason = is_altered && moves ? supplies_pause(device) : NULL;
    if (is_altered && !reason)
        return unrolled;
    for (size_t rank = 0; reason && rank < unrolled->count; rank++)
        tally_count_all(&unrolled->nodes[rank].planned, reason);
    unrolled_free(unrolled);
    return NULL;
}

/* A node has no dependent-launch attribute, so each waits for the whole of the one before. */
static CUresult node_submit(const struct launch *launch, CUstream stream)
{
    activity_ticket(TICKET_LAUNCH, launch->id);
    return launch->kind == TRACE_DOWNLOAD
               ? cu.MemcpyAsync(launch->address, launch->source, launch->bytes, stream)
               : launch_submit(launch, stream);
}

bool unrolled_run(struct unrolled *unrolled)
{
    bool has_begun = false;
    for (; unrolled->given < unrolled->count; unrolled->given++) {
        const struct unrolled_node *node = &unrolled->nodes[unrolled->given];
        const struct alteration *alteration = &unrolled->alterations[unrolled->given];
        if (!node->runs)
            continue;
        CUresult result = alteration_queue_before(alteration, unrolled->stream, node->launch.id);
        if (!result && !alteration->replaces)
            result = node_submit(&node->launch, unrolled->stream);
        has_begun |= !result;
        if (!result)
            result = alteration_queue_after(alteration, unrolled->stream);
        if ((unrolled->result = result))
            break;
    }
    return has_begun;
}

void unrolled_end(struct unrolled *unrolled, struct graph *graph)
{
    static const char failed[] = "its graph's nodes could not be launched one by one";
    for (size_t rank = 0; rank < unrolled->count; rank++)
        tally_count_all(&unrolled->nodes[rank].planned, rank < unrolled->given ? NULL : failed);
    if (unrolled->result)
        recorder_note("a node of an altered graph failed to launch (%s): the graph is left as it "
                      "is from now on",
                      driver_error(unrolled->result));
    if (unrolled->result && graph)
        graph->refusal = failed;
    unrolled_free(unrolled);
}
