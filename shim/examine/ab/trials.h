/* Tries the candidates on each unit of a window whose shape is due. */
#ifndef KSHIM_SHIM_EXAMINE_AB_TRIALS_H
#define KSHIM_SHIM_EXAMINE_AB_TRIALS_H

#include "shim/replay/window.h"

extern const struct stretch_job trials;

#endif
