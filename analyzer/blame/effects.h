/* Several effects as one. */
#ifndef KSHIM_ANALYZER_BLAME_EFFECTS_H
#define KSHIM_ANALYZER_BLAME_EFFECTS_H

#include "analyzer/blame/blame.h"

/* The effects must be by step, and there must be one at least. Those of a step are added in
 * quadrature, and the result is the median of the steps. */
struct effect effects_combine(const struct effect *effects, size_t count);

/* Below 0 if the first moves the output further, as far as is known. */
int effect_compare(const struct effect *a, const struct effect *b);

/* What it leaves out could add a tenth to its output error, or has no bound. */
bool effect_is_partial(const struct effect *effect);

#endif
