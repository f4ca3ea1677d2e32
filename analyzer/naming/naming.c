#include "analyzer/naming/naming.h"

#include "analyzer/naming/ranges.h"
#include "analyzer/naming/sequence.h"
#include "traces/layers.h"

#include <stdlib.h>
#include <string.h>

/* A step begins at its first weight, so what leads up to that lies in the step before. */
#define LOOK_BACK 64
#define MOST_FUSED 4096

static const struct weight *weight_of(const struct recording *recording, const char *layer)
{
    uint32_t number = index_find(&recording->weight_index, &layer, sizeof layer);
    return number == INDEX_MISSING ? NULL : &recording->weights.items[number];
}

/* A matrix that lies after another, and that no launch ever points at, is read through the first:
 * they were fused. Or it was never used, so the name is only that of what holds them all. */
static const char *layer_with_followers(struct recording *recording, const char *layer)
{
    size_t length = strlen(layer);
    const struct weight *weight = weight_of(recording, layer);
    for (size_t i = 0; weight && weight->follower && i < MOST_FUSED; i++) {
        const char *follower = weight->follower;
        if (!(weight = weight_of(recording, follower)) || weight->pointed_at)
            break;
        size_t common = layer_common_length(layer, follower);
        length = common && common < length ? common : length;
    }
    return index_intern_part(&recording->names, layer, length);
}

static void sites_widen(struct recording *recording, enum named_by source)
{
    VECTOR_EACH (site, recording->sites) {
        if (source == NAMED_BY_NVTX || source == NAMED_BY_STRUCTURE)
            site->layer = NULL;
        if (site->layer && site->weight == WEIGHT_OPEN_ENDED)
            site->layer = layer_with_followers(recording, site->layer);
    }
}

static void item_add(struct sequence *sequence, uint32_t launch)
{
    const struct recording *recording = sequence->recording;
    const struct site *site = recording_site(recording, launch);
    const struct trace_stack *stack = trace_reader_stack(recording->reader, site->stack);
    *VECTOR_PUSH(sequence->items) = (struct item){
        .launch = launch,
        .symbol = site->name ? site->name + TRACE_MEMSET : site->kind,
        .stack = site->stack,
        .depth = stack && stack->depth < TRACE_MAX_FRAMES - 8 ? stack->depth : 0,
        .layer = site->layer,
        .is_anchor = site->layer,
        .scales_vector =
            site->layer && site->weight == WEIGHT_WHOLE && !weight_of(recording, site->layer),
    };
}

static void items_add(struct sequence *sequence, const struct step *step, size_t first,
                      uint32_t thread)
{
    const struct recording *recording = sequence->recording;
    for (size_t place = first; place < step->launch_count; place++) {
        uint32_t launch = step_launch(recording, step, place);
        if (!thread || recording->launches.items[launch].thread == thread)
            item_add(sequence, launch);
    }
}

/* Other threads' work, such as a copy for the next request, is no part of a pass. */
static void sequence_gather(struct sequence *sequence, const struct step *step)
{
    const struct recording *recording = sequence->recording;
    const struct step *before = step->has_weights ? step->previous : NULL;
    uint32_t thread = step->has_weights ? step->record.thread : 0;
    sequence->items.count = 0;
    if (before) {
        size_t first = before->launch_count;
        while (first && before->launch_count - first < LOOK_BACK &&
               !recording_site(recording, step_launch(recording, before, first - 1))->layer)
            first--;
        items_add(sequence, before, first, thread);
    }
    items_add(sequence, step, 0, thread);
}

/* A name that a weight gave stands. */
static void sequence_commit(const struct sequence *sequence, enum named_by source)
{
    VECTOR_EACH (item, sequence->items)
        if (item->layer && !recording_site(sequence->recording, item->launch)->layer)
            recording_rename(sequence->recording, item->launch, item->layer, source);
}

static void step_name(struct sequence *sequence, const struct step *step, enum named_by source)
{
    sequence_gather(sequence, step);
    prologues_name(sequence);
    bool has_blocks = gaps_name(sequence);
    sequence_commit(sequence, NAMED_BY_CHECKPOINT);
    if (has_blocks || source == NAMED_BY_CHECKPOINT)
        return;
    structure_name(sequence);
    sequence_commit(sequence, NAMED_BY_STRUCTURE);
}

void naming_apply(struct recording *recording, enum named_by source)
{
    sites_widen(recording, source);
    struct sequence sequence = {.recording = recording};
    if (source != NAMED_BY_NVTX)
        VECTOR_EACH (step, recording->ordered_steps)
            step_name(&sequence, *step, source);
    free(sequence.items.items);
    if (source == NAMED_BY_NONE || source == NAMED_BY_NVTX)
        ranges_name(recording, source == NAMED_BY_NVTX);
}
