/* Finds the machine code in what a program gives the driver to load. None of it needs the gate. */
#ifndef KSHIM_SHIM_PROGRAM_FATBINS_H
#define KSHIM_SHIM_PROGRAM_FATBINS_H

#include "shim/driver/base.h"

typedef void cubin_visit(const void *cubin, size_t size);

/* Opens liblz4, which older toolkits compress with. Call it with no lock held. */
void fatbins_prepare(void);

/* The fatbin that the runtime's wrapper points to, or else `image` itself. */
const void *fatbin_unwrap(const void *image);

/* Visits a bare cubin, or those in a fatbin whose major compute capability has its bit in `majors`.
 * `size` is SIZE_MAX for an image that the driver has accepted. PTX has no cubin. */
void fatbin_each(const void *image, size_t size, uint64_t majors, cubin_visit *visit);

#endif
