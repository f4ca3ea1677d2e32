#include "shim/replay/graph_job.h"

#include "shim/program/config.h"
#include "shim/replay/cache.h"
#include "shim/replay/pause.h"
#include "shim/replay/shadow.h"

#include <stdlib.h>

/* Why the product in hand has no reference. */
static PROCESS_STATE const char *product_fault;

static void product_skip(const struct launch *launch, const char *reason)
{
    skip_record(TRACE_SHADOW, reason != NULL, launch->call, launch->naming.layer, reason);
}

/* Marks the first and last kernel of the call that begins at `first`, if they are all still there
 * with nothing between. Returns where the call ends. */
static size_t call_mark(const struct launch_list *list, size_t first)
{
    const struct launch *start = &list->items[first];
    struct launch *opening = NULL, *closing = NULL;
    size_t end = first;
    uint32_t kernels = 0;
    for (; end < list->count && list->items[end].call == start->call; end++) {
        if (list->items[end].kind != TRACE_KERNEL)
            continue;
        closing = &list->items[end];
        opening = opening ? opening : closing;
        kernels++;
    }
    if (opening && kernels == start->origin.product->kernels)
        opening->opens_call = closing->closes_call = true;
    else if (opening)
        product_skip(start, "its nodes were changed after they were captured");
    return end;
}

bool graph_job_list(struct launch_list *list, const struct graph *graph)
{
    bool whole = (list->items = calloc(graph->count + 1, sizeof *list->items));
    for (size_t rank = 0; whole && rank < graph->count; rank++)
        if (graph_node_runs(graph_node_at(graph, rank)))
            whole = launch_copy(&list->items[list->count++], &graph_node_at(graph, rank)->launch);
    if (!whole) {
        skip_record(config.shadow ? TRACE_SHADOW : TRACE_CACHE, 1, 0, 0, PAUSE_TOO_LARGE);
        return false;
    }
    bool has_products = false;
    for (size_t i = 0; config.shadow && i < list->count;) {
        has_products |= list->items[i].call != 0;
        i = list->items[i].call ? call_mark(list, i) : i + 1;
    }
    return list->count && (has_products || config_times_cache());
}

/* Downloads are left out of a replay, so no upload may depend on one. */
const char *graph_job_refusal(const struct launch_list *list)
{
    const struct launch *end = list->items + list->count;
    for (const struct launch *out = list->items; out < end; out++)
        for (const struct launch *in = list->items; out->kind == TRACE_DOWNLOAD && in < end; in++)
            if (in->kind == TRACE_UPLOAD && in->source < out->address + out->bytes &&
                out->address < in->source + in->bytes)
                return "its graph uploads from memory that it also downloads to";
    return NULL;
}

/* A product that finds no room is refused again, with that reason, when its turn comes. Another
 * thread's check may be using the scratch memory, which must then stay where it is. */
static const char *graph_prepare(struct device *device, const struct launch *launches, size_t count)
{
    for (size_t i = 0; i < count && !shadow_pending(); i++)
        if (launches[i].opens_call)
            shadow_reserve(device, &launches[i].origin.product->product);
    return cache_job.prepare(device, launches, count);
}

static void node_before(struct device *device, const struct launch *launch)
{
    if (launch->opens_call)
        product_fault = shadow_begin(device, &launch->origin.product->product, launch->call,
                                     launch->naming.layer);
}

static CUresult node_measure(const struct undo *undo, const struct launch *launch)
{
    if (launch->closes_call)
        product_skip(launch, product_fault ? product_fault : shadow_finish(launch->call));
    return cache_job.measure(undo, launch);
}

static void node_skip(const struct launch *launch, const char *reason)
{
    if (config_times_cache())
        cache_job.skip(launch, reason);
    if (launch->closes_call) {
        shadow_cancel(launch->call);
        product_skip(launch, reason);
    }
}

const struct window_job graph_job = {
    .prepare = graph_prepare,
    .before = node_before,
    .measure = node_measure,
    .skip = node_skip,
    .runs = CACHE_RUNS,
};
