/* Chooses the gains at which a source's errors are tried: high enough to stand above the noise, and
 * no higher, so that their effect stays in proportion. The analyzer draws the conclusions. */
#ifndef KSHIM_SHIM_EXAMINE_BLAME_LADDER_H
#define KSHIM_SHIM_EXAMINE_BLAME_LADDER_H

#include "shim/examine/blame/meter.h"

/* The meter must stand after the source. Writes its probes and echoes. */
CUresult ladder_probe(struct meter *meter, size_t source, const struct source_errors *errors,
                      double noise_floor, uint64_t deadline_ns);

#endif
