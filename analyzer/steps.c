#include "analyzer/steps.h"

#include <stdlib.h>
#include <sys/param.h>

/* Within a tier, the steps that show most come first. */
enum flaw {
    FLAW_NONE,
    FLAW_UNPLACED_TIME,
    FLAW_UNTIMED_KERNELS,
    FLAWS,
};

#define RANK(tier) ((unsigned)FLAWS * (tier))

struct group_choice {
    unsigned best_rank;
    bool measured; /* it has checks, samples, work or blame */
};

const char *step_kind_label(uint32_t kind)
{
    return kind == STEP_UNFINISHED ? "unfinished" : step_kind_name(kind);
}

const char *step_detail_name(uint32_t detail)
{
    return detail == TRACE_SAMPLED ? "sampled" : detail == TRACE_LISTED ? "listed" : "counted";
}

enum tier step_tier(const struct step *step)
{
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
    if (!step->has_times)
        return RANK(TIER_NO_TIMES);
    return RANK(step_tier(step)) + (step->untimed_kernels     ? FLAW_UNTIMED_KERNELS
                                    : step->has_unplaced_time ? FLAW_UNPLACED_TIME
                                                              : FLAW_NONE);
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
        step->selected = step_matches(step, selector, position);
        step->counted = step->selected && !step_is_counted_only(step);
        position += step->record.kind == selector->kind;
    }
}

/* Keeps the best steps there are. A group that was measured keeps its own best as well, so
 * that the measurements have a time to stand beside. Stamps do better on some kinds of step than on
 * others, so there only the tier must be the best. */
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
        keeps_own |= recording->process.stamped && group->best_rank / FLAWS == best_rank / FLAWS;
        step->counted &= step_rank(step) == (keeps_own ? group->best_rank : best_rank);
    }
    free(groups);
}

void steps_choose(struct recording *recording, const struct step_selector *selector,
                  size_t group_count)
{
    steps_select(recording, selector);
    if (selector_wants_best(selector))
        steps_keep_best(recording, group_count);
    VECTOR_EACH (step, recording->steps)
        step->timed = step->counted && step->has_times;
}
