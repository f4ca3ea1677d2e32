/* What each what-if has done so far, for the trace and the user. */
#ifndef KSHIM_SHIM_WHATIF_TALLY_H
#define KSHIM_SHIM_WHATIF_TALLY_H

#include "shim/whatif/picks.h"

/* After setup_read. */
void tally_start(void);

/* One kernel or call: altered if `refusal` is null. */
void tally_count(size_t index, const char *refusal);
void tally_count_all(const struct picks *picks, const char *refusal);

/* Writes the totals that have changed. */
void tally_flush(void);
void tally_finish(void);

#endif
