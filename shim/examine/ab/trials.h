/* Tries the candidates on each unit of a window whose shape is due. */
#ifndef KSHIM_SHIM_EXAMINE_AB_TRIALS_H
#define KSHIM_SHIM_EXAMINE_AB_TRIALS_H

#include "shim/replay/window.h"

extern const struct stretch_job trials;

/* Makes room for answers and inputs, ahead of what would take all memory. */
void trials_reserve(struct device *device);

#endif
