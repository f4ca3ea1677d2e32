/* Other profilers in the process, found without CUPTI: Nsight by the library that it injects, and
 * the rest by their calls to CUPTI, which the hooks report. None of this needs the gate. */
#ifndef KSHIM_SHIM_TIMING_RIVALS_H
#define KSHIM_SHIM_TIMING_RIVALS_H

#include "shim/driver/base.h"

/* Call once the driver is initialised, with no lock held. */
void rivals_look(void);

/* Whether one is, or may be, recording kernels. It only reads memory. */
bool rivals_are_profiling(void);

/* Whether one has ever asked for CUPTI, or may at any time. */
bool rivals_want_cupti(void);

/* The program asks for CUPTI's callbacks or records. */
void rivals_see_claim(void);

/* It turns a CUpti_ActivityKind on or off, or shuts CUPTI down. */
void rivals_see_kind(unsigned kind, bool is_on);
void rivals_see_end(void);

#endif
