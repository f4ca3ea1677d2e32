/* Any change to a low-precision tensor flips later roundings, which moves the output whatever the
 * change was. This measures that noise. */
#ifndef KSHIM_SHIM_EXAMINE_BLAME_NOISE_H
#define KSHIM_SHIM_EXAMINE_BLAME_NOISE_H

#include "shim/examine/blame/meter.h"

/* From the tape's start. Sets each source's noise, and the step's `reproduced`, `repeat_moved` and
 * `noise_floor`.
 */
const char *noise_measure(struct meter *meter, struct trace_blame *blame, uint64_t deadline_ns);

#endif
