#include "shim/examine/spans.h"

#include "shim/examine/setup.h"
#include "shim/program/config.h"
#include "shim/program/recorder.h"
#include "shim/program/steps.h"
#include "shim/replay/cache.h"
#include "shim/replay/pause.h"
#include "shim/timing/activity.h"
#include "traces/layers.h"

#include <stdio.h>
#include <string.h>

#define NAME_BYTES 1024
#define SPAN_RUNS (4ULL * (ROUND_RUNS + 1)) /* at least */

static PROCESS_STATE uint32_t last_span;

static bool scope_is_asked(enum timing_scope scope)
{
    return config_times_cache() && config.scopes & scope;
}

static bool state_is_asked(enum trace_cache_state state)
{
    return state == TRACE_COLD ? config.cold : config.hot;
}

CUresult spans_time_kernel(const struct stretch *kernel)
{
    struct series series = {0};
    const char *reason = NULL;
    if (scope_is_asked(SCOPE_LAUNCH) && series_finest_timer() == BY_EVENTS)
        recorder_note("CUPTI is not attached, so cold and hot times are by events, and include "
                      "the time that the GPU takes to start a kernel");
    for (enum trace_cache_state state = TRACE_COLD;
         scope_is_asked(SCOPE_LAUNCH) && !series.result && state <= TRACE_HOT; state++) {
        if (!state_is_asked(state))
            continue;
        const char *failure =
            cache_time(&series, &(struct timed_work){kernel, NULL, state, series_finest_timer()},
                       &setup.timing);
        for (size_t i = 0; !failure && i < series.count; i++)
            RECORD(TRACE_SAMPLE, sample, .launch = kernel->launches->id,
                   .duration_ns = (uint64_t)series.times[i], .state = state);
        reason = reason ? reason : failure;
    }
    spans_skip_kernel(kernel->launches, reason);
    return series.result;
}

void spans_skip_kernel(const struct launch *launch, const char *reason)
{
    if (scope_is_asked(SCOPE_LAUNCH))
        skip_launch(TRACE_CACHE, launch, reason);
}

/* The shortest part of the launch's layer, from its start, that is to be timed as one. */
static bool span_name(char name[NAME_BYTES], const struct launch *launch)
{
    const struct text_list *patterns = &setup.timing.layers;
    const char *layer = launch->naming.layer ? recorder_text(launch->naming.layer) : NULL;
    if (!layer || !patterns->count) {
        snprintf(name, NAME_BYTES, "%.*s", layer ? (int)layer_block_length(layer) : 0,
                 layer ? layer : "");
        return *name;
    }
    for (size_t length = 0; layer[length];) {
        length += 1 + strcspn(layer + length + 1, ".");
        snprintf(name, NAME_BYTES, "%.*s", (int)length, layer);
        for (size_t i = 0; i < patterns->count; i++)
            if (pattern_match(patterns->items[i], name, NULL))
                return true;
    }
    return false;
}

static bool launch_is_in(const struct launch *launch, const char *span)
{
    char name[NAME_BYTES];
    return span_name(name, launch) && strcmp(name, span) == 0;
}

/* From the first launch with one of the layer's weights to the last before another's. */
static size_t layer_length(const struct launch_list *all, size_t first)
{
    char name[NAME_BYTES];
    if (!scope_is_asked(SCOPE_LAYER) || !span_name(name, &all->items[first]))
        return 0;
    size_t before = first, end = first + 1;
    while (before && !all->items[before - 1].naming.layer)
        before--;
    if (before && launch_is_in(&all->items[before - 1], name))
        return 0;
    for (size_t i = end; i < all->count; i++) {
        if (all->items[i].naming.layer && !launch_is_in(&all->items[i], name))
            break;
        end = all->items[i].naming.layer ? i + 1 : end;
    }
    return end - first;
}

static size_t window_length(const struct launch_list *all, size_t first)
{
    return scope_is_asked(SCOPE_STEP) && !first ? all->count : 0;
}

/* The program's other threads are outside the driver, and a relaxed capture forbids them nothing.
 */
static const char *graph_make(CUgraphExec *exec, const struct stretch *stretch)
{
    CUstream stream = stretch->undo->device->stream;
    CUgraph graph = NULL;
    activity_see_graph();
    CUresult result = cu.StreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED);
    if (result)
        return driver_error(result);
    result = launches_submit(stretch->launches, stretch->count, stream);
    CUresult ended = cu.StreamEndCapture(stream, &graph);
    if (!result && !(result = ended))
        result = cu.GraphInstantiateWithFlags(exec, graph, 0);
    if (graph)
        cu.GraphDestroy(graph);
    return result ? "its launches could not be made into a graph" : NULL;
}

static void span_skip(const struct stretch *stretch, trace_id layer, const char *reason)
{
    skip_launch(TRACE_SPANS, &(struct launch){.id = stretch->launches->id, .naming.layer = layer},
                reason);
}

static CUresult states_time(const struct stretch *stretch, const struct trace_span *span,
                            CUgraphExec graph)
{
    struct series series = {0};
    for (enum trace_cache_state state = TRACE_COLD; !series.result && state <= TRACE_HOT; state++) {
        if (!state_is_asked(state))
            continue;
        const char *reason = cache_time(
            &series, &(struct timed_work){stretch, graph, state, BY_EVENTS}, &setup.timing);
        for (size_t i = 0; !reason && i < series.count; i++)
            RECORD(TRACE_SPAN_TIME, span_time, .span = span->id, .state = state, .as_graph = graph,
                   .duration_ns = (uint64_t)series.times[i]);
        span_skip(stretch, span->layer, reason);
    }
    return series.result;
}

static CUresult span_time(const struct stretch *stretch, trace_id layer)
{
    if (clock_ns() + SPAN_RUNS * stretch->ran_ns > stretch->deadline_ns) {
        span_skip(stretch, layer, PAUSE_TOO_LONG);
        return CUDA_SUCCESS;
    }
    struct trace_span span = {++last_span,           steps_current()->index,
                              stretch->launches->id, stretch->launches[stretch->count - 1].id,
                              stretch->count,        layer};
    recorder_add(&(struct trace_record){.tag = TRACE_SPAN, .span = span});
    CUgraphExec graph = NULL;
    CUresult result = states_time(stretch, &span, NULL);
    const char *reason = result ? NULL : graph_make(&graph, stretch);
    span_skip(stretch, layer, reason);
    if (!result && !reason) {
        result = states_time(stretch, &span, graph);
        cu.GraphExecDestroy(graph);
    }
    return result;
}

static trace_id layer_of(const struct stretch *stretch)
{
    char name[NAME_BYTES];
    return span_name(name, stretch->launches) ? recorder_string(name) : 0;
}

static CUresult layer_time(const struct stretch *stretch)
{
    return span_time(stretch, layer_of(stretch));
}

static void layer_skip(const struct stretch *stretch, const char *reason)
{
    span_skip(stretch, layer_of(stretch), reason);
}

static CUresult window_time(const struct stretch *stretch)
{
    return span_time(stretch, 0);
}

static void window_skip(const struct stretch *stretch, const char *reason)
{
    span_skip(stretch, 0, reason);
}

const struct stretch_job window_spans = {window_length, window_time, window_skip};
const struct stretch_job layer_spans = {layer_length, layer_time, layer_skip};
