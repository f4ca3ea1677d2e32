#include "analyzer/naming/naming.h"

#include "analyzer/naming/ranges.h"
#include "analyzer/naming/sequence.h"
#include "analyzer/naming/stacks.h"
#include "traces/layers.h"

#include <stdlib.h>
#include <string.h>

/* A step begins at its first weight, so what leads up to that lies in the step before. */
#define LOOK_BACK 64
#define MOST_FUSED 4096
/* In sites, which take 8 bytes each. */
#define MOST_REMEMBERED (4U << 20)
#define REMEMBERED_EACH 16

/* A step's launches, after the `lead` that come before its first weight. */
struct passage {
    position_list launches, sites;
    size_t lead;
};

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
    for (size_t *next = &recording->naming.widened_sites; *next < recording->sites.count; ++*next) {
        struct site *site = &recording->sites.items[*next];
        if (site->inferred)
            continue;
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

static void passage_add(struct passage *passage, const struct recording *recording,
                        const struct step *step, size_t first, uint32_t thread)
{
    size_t count = passage->launches.count, end = step->launch_count;
    VECTOR_RESERVE(passage->launches, end - first);
    VECTOR_RESERVE(passage->sites, end - first);
    for (size_t place = first; place < end; place++) {
        uint32_t position = step_launch(recording, step, place);
        const struct launch *launch = &recording->launches.items[position];
        passage->launches.items[count] = position;
        passage->sites.items[count] = launch->site;
        count += !thread || launch->thread == thread;
    }
    passage->launches.count = passage->sites.count = count;
}

/* Other threads' work, such as a copy for the next request, is no part of a pass. */
static void passage_gather(struct passage *passage, const struct recording *recording,
                           const struct step *step, const struct step *before)
{
    uint32_t thread = step->has_weights ? step->record.thread : 0;
    passage->launches.count = passage->sites.count = 0;
    if (before) {
        size_t first = before->launch_count;
        while (first && before->launch_count - first < LOOK_BACK &&
               !recording_site(recording, step_launch(recording, before, first - 1))->layer)
            first--;
        passage_add(passage, recording, before, first, thread);
    }
    passage->lead = passage->launches.count;
    passage_add(passage, recording, step, 0, thread);
}

/* A name that a weight gave stands. */
static void sequence_commit(const struct sequence *sequence, uint32_t *sites, enum named_by source)
{
    for (size_t i = 0; i < sequence->items.count; i++) {
        const char *layer = sequence->items.items[i].layer;
        if (layer && !sequence->recording->sites.items[sites[i]].layer)
            sites[i] = recording_rename(sequence->recording, sites[i], layer, source);
    }
}

static void passage_work_out(struct passage *passage, struct recording *recording,
                             enum named_by source)
{
    struct sequence sequence = {.recording = recording};
    VECTOR_EACH (launch, passage->launches)
        item_add(&sequence, *launch);
    prologues_name(&sequence);
    bool has_blocks = gaps_name(&sequence);
    sequence_commit(&sequence, passage->sites.items, NAMED_BY_CHECKPOINT);
    if (!has_blocks && source != NAMED_BY_CHECKPOINT) {
        structure_name(&sequence);
        sequence_commit(&sequence, passage->sites.items, NAMED_BY_STRUCTURE);
    }
    free(sequence.items.items);
}

/* Replaces its sites by the named ones. Most steps repeat an earlier one, site for site. */
static void passage_name(struct passage *passage, struct recording *recording, enum named_by source)
{
    struct naming *naming = &recording->naming;
    size_t size = passage->sites.count * sizeof *passage->sites.items;
    if (!size)
        return;
    if (naming->remembered > MOST_REMEMBERED)
        naming_forget(naming);
    uint32_t number = index_add(&naming->passage_index, passage->sites.items, size);
    if (number < naming->answers.count) {
        memcpy(passage->sites.items, naming->answers.items[number], size);
        return;
    }
    passage_work_out(passage, recording, source);
    *VECTOR_PUSH(naming->answers) = memcpy(memory_zeroed(size, 1), passage->sites.items, size);
    naming->remembered += passage->sites.count + REMEMBERED_EACH;
}

static void passage_apply(const struct passage *passage, struct recording *recording, size_t first,
                          size_t end)
{
    for (size_t i = first; i < end; i++) {
        struct launch *launch = &recording->launches.items[passage->launches.items[i]];
        if (!recording->sites.items[launch->site].layer)
            launch->site = passage->sites.items[i];
    }
}

/* Where the launches of the step before or after are not at hand, a step's own end stands for what
 * leads up to its start, and the other way round. */
static void step_name(struct passage passages[2], struct recording *recording,
                      const struct step *step, enum named_by source)
{
    struct passage *own = &passages[0], *next = &passages[1];
    const struct step *before = step->has_weights ? step->previous : NULL;
    if (step->has_weights &&
        (before ? step_is_counted_only(before) : step->is_context || step->follows_gap))
        before = step;
    next->lead = 0;
    if (step->has_weights && step->next && step_is_counted_only(step->next)) {
        passage_gather(next, recording, step, step);
        passage_name(next, recording, source);
    }
    passage_gather(own, recording, step, before);
    passage_name(own, recording, source);
    passage_apply(own, recording, before == step ? own->lead : 0, own->launches.count);
    passage_apply(next, recording, 0, next->lead);
}

void naming_apply(struct recording *recording, enum named_by source)
{
    struct passage passages[2] = {0};
    sites_widen(recording, source);
    stacks_lend(recording);
    VECTOR_EACH (step, recording->ordered_steps)
        if (source != NAMED_BY_NVTX && !step_is_counted_only(*step))
            step_name(passages, recording, *step, source);
    for (size_t i = 0; i < COUNT(passages); i++) {
        free(passages[i].launches.items);
        free(passages[i].sites.items);
    }
    if (source == NAMED_BY_NONE || source == NAMED_BY_NVTX)
        ranges_name(recording, source == NAMED_BY_NVTX);
}
