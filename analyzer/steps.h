/* Which of a trace's steps a report is about. */
#ifndef KSHIM_ANALYZER_STEPS_H
#define KSHIM_ANALYZER_STEPS_H

#include "analyzer/recording.h"
#include "traces/settings.h"

/* Sets `selected` and `counted` to whether the selector picks the step. */
void steps_select(struct recording *recording, const struct step_selector *selector);

/* Sets `selected`, `counted` and `timed` in every step. Each step's `group` must be set, and be
 * below `group_count`. */
void steps_choose(struct recording *recording, const struct step_selector *selector,
                  size_t group_count);

/* step_kind_name, and "unfinished" for a step that has no record. */
const char *step_kind_label(uint32_t kind);

#endif
