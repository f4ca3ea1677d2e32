/* Runs forward passes of one sequence. Its memory lasts as long as the process. */
#ifndef SERVER_ENGINE_H
#define SERVER_ENGINE_H

#include <cublas_v2.h>

#include "tests/programs/server/model.h"

struct engine {
    const struct model *model;
    enum bug bug;
    int sleepy_block; /* where the host sleeps in each eager pass; -1 for nowhere */
    bool use_graph;
    cudaStream_t stream;
    cublasHandle_t cublas;
    cudaGraphExec_t decode; /* captured at first use */

    struct input *input;
    bf16 *residual, *normed, *branch, *queries, *keys, *values, *mixed, *gate, *up, *activated;
    bf16 *key_cache[MAX_LAYERS], *value_cache[MAX_LAYERS];
    float *scores, *logits;
    float *host_logits;
};

void engine_init(struct engine *engine, const struct model *model, enum bug bug, bool use_graph);

/* Gives the logits that follow the last of `rows` tokens. They are valid until the next call. */
const float *engine_step(struct engine *engine, const struct input *input, int rows);

#endif
