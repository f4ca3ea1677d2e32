#include "shim/control/latencies.h"

#include "shim/control/layer_sums.h"
#include "shim/driver/base.h"
#include "traces/settings.h"

#define THREADS 32
#define DECADES 6
#define LOWEST_NS 100000

static const uint64_t tenths[] = {10, 15, 20, 30, 50, 70};

#define BOUNDS (DECADES * COUNT(tenths))

struct histogram {
    uint64_t buckets[BOUNDS]; /* each of those above the bound before its own */
    uint64_t count, sum_ns;
};

static PROCESS_STATE struct {
    struct histogram kinds[STEP_KINDS];
    struct trace_step latest[THREADS]; /* one of kind TRACE_STARTUP is an empty place */
} latencies;

static uint64_t bound_ns(size_t bucket)
{
    uint64_t bound = LOWEST_NS / 10 * tenths[bucket % COUNT(tenths)];
    for (size_t decade = bucket / COUNT(tenths); decade; decade--)
        bound *= 10;
    return bound;
}

static void step_count(const struct trace_step *step, const struct trace_step *next)
{
    uint64_t ns = step->kind == TRACE_STARTUP || step->last ? 0 : step_latency_ns(step, next);
    if (!ns)
        return;
    struct histogram *histogram = &latencies.kinds[step->kind];
    size_t bucket = 0;
    while (bucket < BOUNDS && ns > bound_ns(bucket))
        bucket++;
    if (bucket < BOUNDS)
        histogram->buckets[bucket]++;
    histogram->count++;
    histogram->sum_ns += ns;
}

/* The thread's own place, or else that of the oldest step. */
static struct trace_step *place_find(uint32_t thread)
{
    struct trace_step *oldest = latencies.latest;
    for (struct trace_step *step = oldest; step < latencies.latest + THREADS; step++) {
        if (step->kind != TRACE_STARTUP && step->thread == thread)
            return step;
        oldest = step->index < oldest->index ? step : oldest;
    }
    return oldest;
}

void latencies_see(const struct trace_step *step)
{
    if (step->kind == TRACE_STARTUP || step->kind >= STEP_KINDS)
        return;
    struct trace_step *place = place_find(step->thread);
    step_count(place, place->thread == step->thread ? step : NULL);
    *place = *step;
}

void latencies_finish(void)
{
    for (size_t i = 0; i < THREADS; i++) {
        step_count(&latencies.latest[i], NULL);
        latencies.latest[i] = (struct trace_step){0};
    }
}

static void kind_sample(struct page *page, const char *suffix, uint32_t kind)
{
    page_sample(page, suffix);
    page_label(page, "kind", step_kind_name(kind));
}

static void histogram_print(struct page *page, uint32_t kind)
{
    const struct histogram *histogram = &latencies.kinds[kind];
    uint64_t below = 0;
    for (size_t bucket = 0; bucket <= BOUNDS; bucket++) {
        below = bucket < BOUNDS ? below + histogram->buckets[bucket] : histogram->count;
        kind_sample(page, "_bucket", kind);
        page_label(page, "le", bucket < BOUNDS ? seconds_of(bound_ns(bucket)).text : "+Inf");
        page_count(page, below);
    }
    kind_sample(page, "_sum", kind);
    page_seconds(page, histogram->sum_ns);
    kind_sample(page, "_count", kind);
    page_count(page, histogram->count);
}

void latencies_print(struct page *page)
{
    page_begin(page, "step_latency_seconds", "histogram",
               "A step's time by the host's clock, less any wait for the next request.");
    for (uint32_t kind = 0; kind < STEP_KINDS; kind++)
        if (latencies.kinds[kind].count)
            histogram_print(page, kind);
}
