/* A Llama whose queries and keys are normalized per head, after the rotation. */
#ifndef SERVER_MODEL_H
#define SERVER_MODEL_H

#include "tests/programs/server/checkpoint.h"
#include "tests/programs/server/ops.h"

#define MAX_LAYERS 64

struct weight {
    bf16 *data;        /* on the device */
    int rows, columns; /* a projection's outputs and inputs */
};

struct layer {
    struct weight input_norm, q_proj, k_proj, v_proj, q_norm, k_norm, o_proj;
    struct weight mlp_norm, gate_proj, up_proj, down_proj;
};

struct model {
    int vocabulary, hidden, intermediate, layer_count;
    struct heads heads;
    struct weight embedding, norm, lm_head;
    struct layer layers[MAX_LAYERS];
};

/* Takes the sizes from the tensors' shapes, and uploads the weights. */
void model_load(struct model *model, const struct checkpoint *checkpoint);

#endif
