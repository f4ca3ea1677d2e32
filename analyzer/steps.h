/* Which of a trace's steps a report is about. */
#ifndef KSHIM_ANALYZER_STEPS_H
#define KSHIM_ANALYZER_STEPS_H

#include "analyzer/recording.h"
#include "traces/settings.h"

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

/* By its record alone, so never TIER_NO_TIMES. */
enum tier step_tier(const struct step *step);

/* Otherwise it wants all that it picks. */
static inline bool selector_wants_best(const struct step_selector *selector)
{
    return selector->choice == STEP_DEFAULT || selector->choice == STEP_KIND;
}

/* Sets `selected` and `counted` to whether the selector picks the step. */
void steps_select(struct recording *recording, const struct step_selector *selector);

/* Sets `selected`, `counted` and `timed` in every step. Each step's `group` must be set, and be
 * below `group_count`. */
void steps_choose(struct recording *recording, const struct step_selector *selector,
                  size_t group_count);

const char *step_detail_name(uint32_t detail);

/* step_kind_name, and "unfinished" for a step that has no record. */
const char *step_kind_label(uint32_t kind);

#endif
