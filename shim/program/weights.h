/* The checkpoints that the program uses, and their tensors indexed by their first bytes. */
#ifndef KSHIM_SHIM_PROGRAM_WEIGHTS_H
#define KSHIM_SHIM_PROGRAM_WEIGHTS_H

#include "shim/driver/base.h"
#include "traces/records.h"

#define WEIGHT_HEAD_BYTES 32

/* Where in its step a tensor was last used. Steps count from 1 here, so that 0 is never. */
struct tensor_use {
    uint64_t step, position;
    bool opened_a_pass; /* so it begins a step even after another stack, such as a decoder */
};

/* Kept for the life of the process. */
struct tensor {
    struct tensor *next;
    uint64_t elements;
    uint64_t address, bytes;             /* where it was last found on the GPU */
    struct tensor_use plain, as_operand; /* the second is in a library's matrix product */
    trace_id layer_id;
    char layer[]; /* its name, less .weight or .bias */
};

/* Looks for checkpoints that the program has named, mapped or opened. It is cheap to call often:
 * it looks less often as time goes on. */
void weights_discover(void);

/* How many checkpoints have been read. */
unsigned weights_checkpoints(void);

/* The only tensor that starts with these bytes in some float type, and its size in that type. */
struct tensor *weights_match(const uint8_t head[WEIGHT_HEAD_BYTES], uint64_t *bytes);

/* The first of all tensors; follow `next`. */
const struct tensor *weights_list(void);

trace_id tensor_layer(struct tensor *tensor);

#endif
