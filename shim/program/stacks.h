/* Call stacks, as modules and offsets that the analyzer turns into names. */
#ifndef KSHIM_SHIM_PROGRAM_STACKS_H
#define KSHIM_SHIM_PROGRAM_STACKS_H

#include "traces/records.h"

/* Opens libunwind. Call it without the gate. */
bool stacks_load(void);

/* The caller's stack, less the shim's own frames. 0 without libunwind. */
trace_id stacks_capture(void);

#endif
