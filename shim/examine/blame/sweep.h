/* Blames a recorded step: goes through its sources in order, and tries each one's errors. */
#ifndef KSHIM_SHIM_EXAMINE_BLAME_SWEEP_H
#define KSHIM_SHIM_EXAMINE_BLAME_SWEEP_H

#include "shim/replay/tape.h"

/* Pauses the program, and leaves its memory as it was. If it fails, the step gets no trace_blame.
 * It begins at source `resume`, and sets that to where a like step should: 0 unless time ran out.
 */
const char *sweep_tape(struct tape *tape, uint64_t step, size_t *resume);

#endif
