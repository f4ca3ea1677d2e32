/* The weights that a launch uses, and the layer's name that follows from them. */
#ifndef KSHIM_SHIM_PROGRAM_NAMES_H
#define KSHIM_SHIM_PROGRAM_NAMES_H

#include "shim/program/launch.h"
#include "shim/program/probes.h"
#include "shim/program/product.h"

struct sighting {
    struct tensor *tensors[PROBE_FINDS]; /* null after the last */
    const struct kernel *kernel;
    bool is_doubtful; /* found in large structs, whose unused parts hold pointers from the past */

    /* A library's product, which has one tensor. */
    bool is_product;
    bool is_batched;  /* so its operand's size says nothing of what was fused into it */
    trace_id layer;   /* if the operand is not just that tensor */
    uint64_t operand; /* its address */
    uint64_t tokens;  /* how many vectors the weight was applied to */
};

/* `device` may be null. During a capture these give only what is already known. */
struct sighting names_of_launch(struct device *device, const struct launch *launch);
struct sighting names_of_product(struct device *device, const struct gemm *gemm);

/* How many vectors the product applies one of its operands to. */
uint64_t names_tokens(const struct gemm *gemm, const struct matrix *weight);

/* For work that uses all of these: attn.q+k+v for a few of one module, else what they all lie in.
 */
trace_id names_join(struct tensor *const *tensors, size_t count);

/* For an embedding that is used as the output layer. */
trace_id names_tie(struct tensor *tensor);

#endif
