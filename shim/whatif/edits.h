/* The what-ifs that rewrite a tensor in place. Both need a plan. */
#ifndef KSHIM_SHIM_WHATIF_EDITS_H
#define KSHIM_SHIM_WHATIF_EDITS_H

#include "config/what_ifs.h"
#include "shim/whatif/draft.h"

/* Scale, shift, noise or rounding. `seed` is for this one launch. */
const char *edit_outputs(struct draft *draft, const struct what_if *what_if, uint64_t seed);

const char *edit_weights(struct draft *draft, const struct what_if *what_if);

#endif
