/* Reads the table of tensors of a safetensors or GGUF file, and two samples of each. */
#ifndef KSHIM_SHIM_PROGRAM_CHECKPOINT_H
#define KSHIM_SHIM_PROGRAM_CHECKPOINT_H

#include "shim/driver/base.h"

#define CHECKPOINT_SAMPLE_BYTES 64

struct checkpoint_tensor {
    const char *name;
    const char *type; /* as safetensors spells it: "BF16" */
    uint64_t elements, bytes;
    bool is_matrix;       /* or of a higher rank */
    uint64_t tail_offset; /* near the end, but clear of any padding */
    uint8_t head[CHECKPOINT_SAMPLE_BYTES], tail[CHECKPOINT_SAMPLE_BYTES]; /* padded with zeros */
};

typedef void checkpoint_visitor(const struct checkpoint_tensor *);

/* Returns null, or why the file is not a checkpoint. Tensors before the fault are still given. */
const char *checkpoint_read(const char *path, checkpoint_visitor *visit);

/* What follows is for the formats' own readers. */

#define CHECKPOINT_MAX_HEADER_BYTES 100000000 /* safetensors' own limit */
#define CHECKPOINT_MAX_TENSORS 262144
#define CHECKPOINT_LONG_HEADER "its header is over the limit of 100 MB"
#define CHECKPOINT_MANY_TENSORS "it has more than 262,144 tensors"

struct checkpoint_file {
    int descriptor;
    uint64_t bytes;
    checkpoint_visitor *visit;
};

/* Samples the tensor, which lies `offset` bytes after `data_start`, and visits it. */
const char *checkpoint_give(const struct checkpoint_file *file, struct checkpoint_tensor *tensor,
                            uint64_t data_start, uint64_t offset);

const char *safetensors_read(const struct checkpoint_file *file);
const char *gguf_read(const struct checkpoint_file *file);

#endif
