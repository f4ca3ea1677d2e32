/* kshim_flush evicts L2 by reading a buffer. Writing one would leave dirty lines, whose
 * write-back the next kernel pays for. */
#ifndef KSHIM_KERNELS_FLUSH_H
#define KSHIM_KERNELS_FLUSH_H

#include <stdint.h>

#define FLUSH_THREADS 512

struct flush_args {
    uint64_t address;
    uint64_t bytes;
};

#endif
