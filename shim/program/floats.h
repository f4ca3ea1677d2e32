/* The 16-bit float types on the host. Narrowing rounds to nearest even, as frameworks do. */
#ifndef KSHIM_SHIM_PROGRAM_FLOATS_H
#define KSHIM_SHIM_PROGRAM_FLOATS_H

#include "kernels/types.h"

#include <stddef.h>

size_t element_bytes(enum element_type type);
float element_load(enum element_type type, const void *from);
void element_store(enum element_type type, void *to, float value);

#endif
