/* The memory that a launch points into: by its library call or its rule, or else by its pointers.
 */
#ifndef KSHIM_SHIM_AUDIT_FOOTPRINTS_H
#define KSHIM_SHIM_AUDIT_FOOTPRINTS_H

#include "shim/program/launch.h"

/* Reads the built-in rules, if nothing else has. */
void footprints_start(void);

/* The calling thread is about to ask a library for this. Needs no lock. */
void footprints_expect_product(const struct product *product);

/* Its number in the trace, where its operands are written the first time. 0 if memory is short. */
uint32_t footprint_see(const struct launch *launch);

#endif
