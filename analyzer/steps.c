#include "analyzer/steps.h"

#include <stdlib.h>
#include <sys/param.h>

/* How well a step shows the program's steady state, best first. */
enum tier {
    TIER_WARM,
    TIER_LAST,
    TIER_COLD,
    TIER_EXAMINED,
    TIER_STARTUP,
    TIER_UNFINISHED,
    TIER_NO_TIMES,
};

/* Within a tier, steps whose kernels all have times come first. */
#define RANK(tier) (2U * (tier))

struct group_choice {
    unsigned best_rank;
    bool measured; /* it has checks, samples, work or blame */
};

const char *step_kind_label(uint32_t kind)
{
    return kind == STEP_UNFINISHED ? "unfinished" : step_kind_name(kind);
}

static enum tier step_tier(const struct step *step)
{
    if (!step->has_times)
        return TIER_NO_TIMES;
    if (!step->recorded)
        return TIER_UNFINISHED;
    if (step->record.kind == TRACE_STARTUP)
        return TIER_STARTUP;
    if (step->record.examined)
        return TIER_EXAMINED;
    if (!step->record.warm)
        return TIER_COLD;
    return step->record.last ? TIER_LAST : TIER_WARM;
}

static unsigned step_rank(const struct step *step)
{
    return RANK(step_tier(step)) + (step->has_times && step->untimed_kernels);
}

/* `position` counts the earlier steps of the selector's kind. */
static bool step_matches(const struct step *step, const struct step_selector *selector,
                         uint64_t position)
{
    switch (selector->choice) {
    case STEP_NUMBER:
        return step->record.index == selector->number;
    case STEP_KIND:
        return step->record.kind == selector->kind;
    case STEP_KIND_NUMBER:
        return step->record.kind == selector->kind && position == selector->number;
    default:
        return true;
    }
}

void steps_select(struct recording *recording, const struct step_selector *selector)
{
    uint64_t position = 0;
    VECTOR_EACH (entry, recording->ordered_steps) {
        struct step *step = *entry;
        step->counted = step->selected = step_matches(step, selector, position);
        position += step->record.kind == selector->kind;
    }
}

/* Keeps the best steps there are. A group that was measured keeps its own best as well, so
 * that the measurements have a time to stand beside. */
static void steps_keep_best(struct recording *recording, size_t group_count)
{
    struct group_choice *groups = memory_zeroed(group_count, sizeof *groups);
    unsigned best_rank = RANK(TIER_NO_TIMES);
    for (size_t i = 0; i < group_count; i++)
        groups[i].best_rank = best_rank;
    VECTOR_EACH (step, recording->steps) {
        struct group_choice *group = &groups[step->group];
        if (!step->selected)
            continue;
        group->measured |= step->checked || step->sampled || step->has_work || step->blamed;
        group->best_rank = MIN(group->best_rank, step_rank(step));
        best_rank = MIN(best_rank, group->best_rank);
    }
    VECTOR_EACH (step, recording->steps) {
        const struct group_choice *group = &groups[step->group];
        bool keeps_own = group->measured && group->best_rank < RANK(TIER_STARTUP);
        step->counted &= step_rank(step) == (keeps_own ? group->best_rank : best_rank);
    }
    free(groups);
}

void steps_choose(struct recording *recording, const struct step_selector *selector,
                  size_t group_count)
{
    steps_select(recording, selector);
    if (selector->choice == STEP_DEFAULT || selector->choice == STEP_KIND)
        steps_keep_best(recording, group_count);
    VECTOR_EACH (step, recording->steps)
        step->timed = step->counted && step->has_times;
}
