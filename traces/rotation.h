/* When a trace goes on in a new file, and how much of it is kept. */
#ifndef KSHIM_TRACES_ROTATION_H
#define KSHIM_TRACES_ROTATION_H

#include <stdint.h>

/* Under a cap, no more files than this are kept, however small they are. */
#define ROTATION_MAX_FILES 10000

/* Each is 0 for no limit. */
struct rotation {
    uint64_t file_bytes, file_ns;
    uint64_t keep_bytes;
};

#endif
