/* Reads the table of tensors of a safetensors file, and the first bytes of each. */
#ifndef KSHIM_SHIM_PROGRAM_CHECKPOINT_H
#define KSHIM_SHIM_PROGRAM_CHECKPOINT_H

#include "shim/driver/base.h"

#define CHECKPOINT_HEAD_BYTES 64

struct checkpoint_tensor {
    const char *name;
    const char *type; /* "BF16" */
    uint64_t elements, bytes;
    uint8_t head[CHECKPOINT_HEAD_BYTES]; /* padded with zeros */
};

/* Returns null, or why the file is not a checkpoint. Tensors before the fault are still given. */
const char *checkpoint_read(const char *path, void (*visit)(const struct checkpoint_tensor *));

#endif
