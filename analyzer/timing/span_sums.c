#include "analyzer/timing/span_sums.h"

#include <stdlib.h>
#include <string.h>

void span_sum_merge(struct span_sum *sum, const struct span_sum *more)
{
    sum->parts += more->parts;
    sum->launches = measured_sum(sum->launches, more->launches);
    sum->run.busy_ns = measured_sum(sum->run.busy_ns, more->run.busy_ns);
    sum->run.elapsed_ns = measured_sum(sum->run.elapsed_ns, more->run.elapsed_ns);
    for (size_t as_graph = 0; as_graph < 2; as_graph++)
        for (size_t state = 0; state < CACHE_STATES; state++)
            median_time_add(&sum->times[as_graph][state], more->times[as_graph][state]);
}

/* A span that began in another step, or some of whose launches were dropped, has none. */
static struct run_time span_run_time(const struct trace_span *span, const struct step *step,
                                     const struct peers *peers)
{
    const struct recording *recording = peers->recording;
    uint32_t launch = recording_launch(recording, span->first_launch);
    size_t first = step_place(recording, step, launch);
    size_t last = step_place(recording, step, recording_launch(recording, span->last_launch));
    if (step_launch(recording, step, first) != launch || last - first + 1 < span->launches)
        return (struct run_time){UNMEASURED, UNMEASURED};
    return peers_time_places(peers, step, first, last);
}

static struct span_sum *span_sums_reach(struct span_sums *sums, const struct span_sum *blank)
{
    const uint64_t key[] = {blank->trace, blank->step, (uintptr_t)blank->name};
    uint32_t number = index_add(&sums->index, key, sizeof key);
    if (number == sums->all.count)
        *VECTOR_PUSH(sums->all) = *blank;
    return &sums->all.items[number];
}

void span_sums_add(struct span_sums *sums, const struct peers *peers, uint64_t trace)
{
    const struct recording *recording = peers->recording;
    VECTOR_EACH (span, recording->timing.spans) {
        uint32_t last = recording_launch(recording, span->record.last_launch);
        const struct step *step = &recording->steps.items[recording->launches.items[last].step];
        if (!step->selected)
            continue;
        const char *name = trace_reader_string(recording->reader, span->record.layer);
        struct span_sum blank = {.name = index_intern(&sums->names, name),
                                 .trace = trace,
                                 .pid = recording->process.pid,
                                 .step = step->record.index,
                                 .group = step->group,
                                 .step_launches = step->launch_count};
        struct span_sum part = {.parts = 1,
                                .launches = span->record.launches,
                                .run = span_run_time(&span->record, step, peers)};
        memcpy(part.times, span->times, sizeof part.times);
        span_sum_merge(span_sums_reach(sums, &blank), &part);
    }
}

void span_sums_free(struct span_sums *sums)
{
    free(sums->all.items);
    index_free(&sums->index);
    index_free(&sums->names);
}
