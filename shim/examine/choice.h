/* Which steps KSHIM_AT takes. */
#ifndef KSHIM_SHIM_EXAMINE_CHOICE_H
#define KSHIM_SHIM_EXAMINE_CHOICE_H

#include "shim/program/steps.h"

/* Whether it takes the current step, for a measurement that has been made in so many `groups`.
 * `is_wanted` says that this step's group has not had enough of it, and `takes_startup` that it is
 * made in step 0 by default. */
bool choice_takes_step(bool is_wanted, unsigned groups, bool takes_startup);

/* Whether it has ever taken one. */
bool choice_has_taken(void);

#endif
